package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// Millis is a duration that is milliseconds in JSON.
type Millis time.Duration

// MarshalJSON implements json.Marshaler.
func (m Millis) MarshalJSON() ([]byte, error) {
	return rawjson.AppendMillis(nil, time.Duration(m)), nil
}

// String gives about three digits. Every duration that a person reads is rounded here.
func (m Millis) String() string {
	d := time.Duration(m)
	switch {
	case d >= time.Minute:
		return withoutZeroUnits(d.Round(time.Second))
	case d >= 10*time.Second:
		return withoutZeroUnits(d.Round(100 * time.Millisecond))
	case d >= time.Second:
		return d.Round(10 * time.Millisecond).String()
	case d < time.Millisecond/2:
		return "0ms"
	}
	return d.Round(time.Millisecond).String()
}

// plus stops at the greatest duration, as a damaged log can give absurd ones.
func (m Millis) plus(d time.Duration) Millis { return m + min(max(Millis(d), 0), math.MaxInt64-m) }

// keep returns a short copy of log text, which is only borrowed.
func keep(text string) string {
	const maxBytes = 200
	return strings.Clone(rawjson.CutText(text, maxBytes))
}

// classWords say where the time of each class goes. They are phrases, so that nobody takes one for the name of a cause.
var classWords = map[string]string{
	parser.ClassEtcd:           "in etcd",
	parser.ClassWebhook:        "in a webhook",
	parser.ClassRequestBody:    "uploading",
	parser.ClassResponse:       "responding",
	parser.ClassProcessing:     "in the server",
	parser.ClassStorage:        "in storage",
	parser.ClassKMS:            "decrypting",
	parser.ClassConflicts:      "retrying",
	parser.ClassWatchCache:     "in the watch cache",
	parser.ClassQueue:          "queued",
	parser.ClassAuthentication: "authenticating",
	parser.ClassAuthorization:  "authorizing",
	parser.ClassTunnel:         "dialling a node",
	parser.ClassOther:          "in other steps",
	parser.ClassUnknown:        "no breakdown",
}

// ClassWords returns, for each class of an event's cause, a phrase such as "in etcd".
func ClassWords() map[string]string { return maps.Clone(classWords) }

func capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(string(first)) + text[size:]
}

// joinWithAnd returns words such as "a, b and c".
func joinWithAnd(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func count(n int, noun string) string {
	if n == 1 && noun == "time" {
		return "once"
	}
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// percent keeps a digit or two of a small share, so that it does not read as none.
func percent(share float64) string {
	switch {
	case share == 0 || share >= 0.095:
		return fmt.Sprintf("%.0f%%", 100*share)
	case share >= 0.0001:
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return "<0.01%"
}

func ratio(part, whole int) float64 { return min(float64(part)/float64(max(whole, 1)), 1) }

// listSome gives n names and counts the rest. A single one that is left is named too.
func listSome(names []string, n int) string {
	if len(names) <= n+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:n], ", "), len(names)-n)
}

// withoutZeroUnits writes 1h0m0s as "1h", and 2m0s as "2m".
func withoutZeroUnits(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// shorten cuts the middle out of a long text, since an error ends with its root. It cuts no short word in two.
func shorten(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	const gap = " … "
	const longestWord = 12
	head, tail := string(runes[:width/3]), string(runes[len(runes)-width+width/3+utf8.RuneCountInString(gap):])
	if space := strings.LastIndexByte(head, ' '); space > 0 && len(head)-space < longestWord {
		head = head[:space]
	}
	if space := strings.IndexByte(tail, ' '); space >= 0 && space < longestWord {
		tail = tail[space+1:]
	}
	return head + gap + tail
}

// objectOf returns "namespace/name", or as much of that as a request has.
func objectOf(r *parser.Request) string {
	if r.Resource == "namespaces" {
		return r.Name
	}
	return strings.Trim(r.Namespace+"/"+r.Name, "/")
}

// OrUnnamed stands in for the name of a server or a cluster that no log gives.
func OrUnnamed(name string) string { return cmp.Or(name, "(unnamed)") }

// onServer returns " on NAME", or "" for a log that names no server.
func onServer(name string) string {
	if name == "" {
		return ""
	}
	return " on " + name
}

// inCluster returns " in NAME", or "" for a cluster without a name.
func inCluster(name string) string {
	if name == "" {
		return ""
	}
	return " in " + name
}

// period returns words such as "from 2026-12-25 21:10:03 to 21:12:07 UTC".
func period(s diagnose.Span) string {
	start, end := s.Start.UTC().Format(time.DateTime), s.End.UTC().Format(time.DateTime)
	switch {
	case start == end:
		return "at " + start + " UTC"
	case s.Start.UTC().Format(time.DateOnly) == s.End.UTC().Format(time.DateOnly):
		end = s.End.UTC().Format(time.TimeOnly)
	}
	return "from " + start + " to " + end + " UTC"
}

func quote(e diagnose.Entry) string {
	const width = 220
	return strings.TrimSpace(e.Time.Format(time.TimeOnly)+" "+e.Server) + ": " + shorten(e.Text, width)
}
