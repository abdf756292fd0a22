package elasticsearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klogtrace/klogtrace/internal/event/schema"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/push"
)

// askAgainAfter is how long writes go on without the template, before a denied one is tried again.
const askAgainAfter = time.Minute

// errDenied marks a reply that may never change, so that events must not wait for it to.
var errDenied = errors.New("denied")

// An installer puts the index template in place before the first write.
type installer struct {
	target      *push.Target
	base        *url.URL
	destination destination
	log         *slog.Logger

	hasCollided atomic.Bool

	mu      sync.Mutex
	done    bool
	nextTry time.Time // after a denial
}

// ensure fails only for trouble that may pass. A write before the template
// would give the index guessed types for good.
func (in *installer) ensure(ctx context.Context) error {
	in.mu.Lock()
	due := !in.done && !time.Now().Before(in.nextTry)
	in.mu.Unlock()
	if !due {
		return nil
	}
	err := in.install(ctx)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.done = in.done || err == nil
	if !errors.Is(err, errDenied) {
		return err
	}
	in.log.Warn("the index template is not installed, so field types may be guessed; "+
		"mend what the target names, such as the right manage_index_templates, or install it yourself and turn off manage_template", "template", in.destination.templateName(), "error", err)
	in.nextTry = time.Now().Add(askAgainAfter)
	return nil
}

// tryAgainSoon is for when a write failed too: whatever denied both may end before the index is made.
func (in *installer) tryAgainSoon() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.nextTry = time.Time{}
}

func (in *installer) install(ctx context.Context) error {
	d := in.destination
	own, err := in.get(ctx, "", "_index_template", d.templateName())
	if err != nil {
		return err
	}
	if own.OK() {
		in.review(readTemplates(own.Body))
		return nil
	}
	listing, err := in.get(ctx, "", "_index_template")
	if err != nil {
		return err
	}
	templates := readTemplates(listing.Body)
	other := inForce(templates, d)
	priority := freePriority(templates)
	if other.Template.isOurs() {
		return nil
	}
	obstacle, err := in.obstacle(ctx, other, priority)
	if err != nil {
		return err
	}
	if obstacle != "" {
		in.log.Warn("no index template is installed, so field types may be guessed, and events refused when they conflict; "+
			"give klogtrace an index or a logstash_prefix of its own, or turn off manage_template", "pattern", d.pattern(), "error", obstacle)
		return nil
	}
	return in.put(ctx, ourTemplate(d, other.Template, priority), "create=true", "_index_template", d.templateName())
}

// review warns of a template that an earlier release installed. It is not replaced, as its owner may have edited it.
func (in *installer) review(existing []namedTemplate) {
	switch {
	case len(existing) == 0 || !existing[0].Template.isOurs():
	case in.destination.isUsualForOthers():
		in.log.Warn("the index template also applies to what other shippers write there, and makes that unsearchable; "+
			"delete it, and give klogtrace an index or a logstash_prefix of its own", "template", in.destination.templateName())
	case rawjson.Lookup(string(existing[0].Template.Content["mappings"]), "properties", schema.PairsKey) == "":
		in.log.Warn("the index template is from an earlier release, so fields and the newer keys are stored but cannot be searched; "+
			"docs/sinks.md has the upgrade step", "template", in.destination.templateName())
	}
}

// obstacle says why the destination is not ours to take over, or is "".
func (in *installer) obstacle(ctx context.Context, other namedTemplate, priority int) (string, error) {
	d := in.destination
	switch {
	case other.Template.Priority >= priority:
		return fmt.Sprintf("the template %q covers it", other.Name), nil
	case d.isOurs():
		return "", nil
	case d.isUsualForOthers():
		return "other shippers write there by default", nil
	}
	indices, err := in.get(ctx, "filter_path=*.mappings.dynamic,*.mappings.properties.*.type", d.pattern(), "_mapping")
	if err != nil || !indices.OK() {
		return "", err
	}
	for name, index := range rawjson.Members(indices.Body) {
		if !hasOurMappings(index) {
			return "the index " + indices.Quote(name) + " has another writer's mappings", nil
		}
	}
	return "", nil
}

func hasOurMappings(index string) bool {
	text := func(path ...string) string {
		return rawjson.Text(rawjson.Lookup(rawjson.Lookup(index, "mappings"), path...))
	}
	return text("dynamic") == "false" && text("properties", "kind", "type") == "keyword" && text("properties", "problem", "type") == "keyword"
}

// get returns a success or a 404.
func (in *installer) get(ctx context.Context, query string, path ...string) (*httpclient.Reply, error) {
	r, err := in.target.Do(ctx, httpclient.Request{URL: in.url(query, path)})
	if err != nil || r.OK() || r.Status == http.StatusNotFound {
		return r, err
	}
	return nil, failure(r)
}

func (in *installer) put(ctx context.Context, content any, query string, path ...string) error {
	body, err := json.Marshal(content)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	r, err := in.target.Do(ctx, httpclient.Request{Method: http.MethodPut, URL: in.url(query, path), Header: header, Body: body})
	if err != nil || r.OK() || strings.Contains(r.Body, "already exists") { // another agent was quicker
		return err
	}
	// Another agent has taken the priority meanwhile, so the next attempt finds another.
	if strings.Contains(r.Body, "same priority") && !in.hasCollided.Swap(true) {
		return r.Err()
	}
	return failure(r)
}

func (in *installer) url(query string, path []string) *url.URL {
	u := in.base.JoinPath(path...)
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
	return u
}

func failure(r *httpclient.Reply) error {
	switch status := r.Status; {
	case status == http.StatusBadRequest && !r.IsWebPage(),
		status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return sink.Mark(errors.New(r.String()), errDenied)
	case status == http.StatusRequestEntityTooLarge:
		return r.Err() // a smaller batch would not help
	}
	return push.Failure(r)
}
