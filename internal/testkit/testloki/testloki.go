// Package testloki is a strict stand-in for Loki's push API. It answers as Loki
// 3.7.6 was seen to, down to the 204 that hides a loss, and test/integration
// compares the two. It does not shard streams or meter rates.
package testloki

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// An Entry is one stored line.
type Entry struct {
	Labels, Metadata map[string]string
	Time             time.Time
	Line             string
}

// A stream is the entries that a request sends under one set of labels.
type stream []Entry

// A Loki is an http.Handler. Set its fields before the first push. A limit of zero is none, or Loki's default.
type Loki struct {
	Oldest, Newest time.Time // entries outside are too old or too new
	MultiTenant    bool
	NoMetadata     bool
	EnforcedLabel  string
	MaxBody        int
	MaxLine        int
	MaxStreams     int
	Burst          int // the most bytes of lines in one request
	Rate           int // the limit that a 429 names; Burst if zero

	mu        sync.Mutex
	entries   []Entry
	seen      map[string]bool
	newest    map[string]time.Time // by stream
	discarded int
}

// Entries returns what is stored. Exact repeats are dropped, as Loki's log queries drop them.
func (l *Loki) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// Lines returns the stored lines as a file.
func (l *Loki) Lines() string {
	var lines strings.Builder
	for _, e := range l.Entries() {
		lines.WriteString(e.Line + "\n")
	}
	return lines.String()
}

// Discarded counts the entries that were not stored, as loki_discarded_samples_total does.
func (l *Loki) Discarded() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.discarded
}

// A failure is a reply other than 204.
type failure struct {
	status int
	text   string
}

func (l *Loki) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f := l.push(r); f != nil {
		http.Error(w, f.text, f.status)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (l *Loki) push(r *http.Request) *failure {
	body, err := io.ReadAll(r.Body)
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/loki/api/v1/push":
		return &failure{http.StatusNotFound, "404 page not found"}
	case l.MultiTenant && r.Header.Get("X-Scope-OrgID") == "":
		return &failure{http.StatusUnauthorized, "no org id"}
	case err != nil, l.MaxBody > 0 && len(body) > l.MaxBody:
		return &failure{http.StatusRequestEntityTooLarge, "request body too large"}
	}
	streams, err := decode(r.Header, body)
	if err = cmp.Or(err, checkLabelSyntax(streams)); err != nil {
		return &failure{http.StatusBadRequest, err.Error()}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.distribute(streams)
}

var labelName = regexp.MustCompile(`^(_?[a-zA-Z]|_\d)\w*$`)

// checkLabelSyntax finds what makes Loki refuse a whole request.
func checkLabelSyntax(streams []stream) error {
	for _, e := range slices.Concat(streams...) {
		for name, value := range e.Labels {
			if !labelName.MatchString(name) || value == "" {
				return errors.New("couldn't parse labels: bad label " + name)
			}
			if strings.ContainsRune(value, '\ufffd') { // also true of invalid UTF-8
				return errors.New("couldn't parse labels: invalid UTF-8 rune")
			}
		}
	}
	return nil
}
