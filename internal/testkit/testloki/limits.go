package testloki

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// distribute checks each entry, and hands the valid ones on. A failure in
// storing them hides what the check found, and only the last stream's is told.
func (l *Loki) distribute(streams []stream) *failure {
	sent := slices.Concat(streams...)
	if f := l.checkRequest(sent); f != nil {
		l.discarded += len(sent)
		return f
	}
	var last *failure
	complaints := make(map[string]int)
	for _, entries := range streams {
		valid := slices.DeleteFunc(entries, func(e Entry) bool {
			complaint := l.complaint(e)
			if complaint != "" {
				complaints[complaint]++
				l.discarded++
			}
			return complaint != ""
		})
		if len(valid) > 0 {
			last = l.ingest(valid)
		}
	}
	return cmp.Or(last, grouped(complaints))
}

func (l *Loki) checkRequest(sent []Entry) *failure {
	size := 0
	for _, e := range sent {
		size += len(e.Line)
		for name := range e.Metadata {
			if strings.Trim(name, "_") == "" {
				return &failure{http.StatusInternalServerError, "empty metadata name"}
			}
		}
	}
	switch {
	case len(sent) == 0:
		return &failure{http.StatusUnprocessableEntity, "at least one valid stream is required"}
	case l.Burst > 0 && size > l.Burst:
		return &failure{http.StatusTooManyRequests, fmt.Sprintf("ingestion rate limit exceeded for user fake (limit: %d bytes/sec)", cmp.Or(l.Rate, l.Burst))}
	case size > 4<<20:
		return &failure{http.StatusInternalServerError, "grpc: received message larger than max"}
	}
	return nil
}

// complaint says why an entry is invalid, in the words that a client can go by, or is "".
func (l *Loki) complaint(e Entry) string {
	name, at, maxLine := selector(e.Labels), e.Time.UTC().Format(time.RFC3339), cmp.Or(l.MaxLine, 256<<10)
	switch {
	case len(e.Labels) == 0 || len(e.Labels) > 15:
		return fmt.Sprintf("entry for stream '%s' has %d label names; limit 15", name, len(e.Labels))
	case slices.ContainsFunc(slices.Collect(maps.Values(e.Labels)), func(value string) bool { return len(value) > 2048 }):
		return fmt.Sprintf("stream '%s' has label value too long", name)
	case l.EnforcedLabel != "" && e.Labels[l.EnforcedLabel] == "":
		return fmt.Sprintf("missing required labels '%s'", l.EnforcedLabel)
	case e.Time.Before(l.Oldest):
		return fmt.Sprintf("entry for stream '%s' has timestamp too old: %s", name, at)
	case !l.Newest.IsZero() && e.Time.After(l.Newest):
		return fmt.Sprintf("entry for stream '%s' has timestamp too new: %s", name, at)
	case len(e.Line) > maxLine:
		return fmt.Sprintf("max entry size '%d' bytes exceeded for stream '%s' by '%d' bytes", maxLine, name, len(e.Line))
	case len(e.Metadata) > 0 && l.NoMetadata:
		return fmt.Sprintf("stream '%s' includes structured metadata; see allow_structured_metadata", name)
	case len(e.Metadata) > 128 || len(fmt.Sprint(e.Metadata)) > 64_000:
		return fmt.Sprintf("stream '%s' has structured metadata too large", name)
	}
	return ""
}

func selector(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", name, labels[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// grouped lists each complaint once, in no order. Only a lone one has no count.
func grouped(complaints map[string]int) *failure {
	var parts []string
	for complaint, count := range complaints {
		if len(complaints) > 1 || count > 1 {
			complaint = fmt.Sprintf("%d errors like: %s", count, complaint)
		}
		parts = append(parts, complaint)
	}
	if parts == nil {
		return nil
	}
	return &failure{http.StatusBadRequest, strings.Join(parts, "; ")}
}

// ingest stores the entries that are within an hour of their stream's newest. Its reply lists only ten of the others.
func (l *Loki) ingest(entries stream) *failure {
	name := selector(entries[0].Labels)
	if _, exists := l.newest[name]; !exists && l.MaxStreams > 0 && len(l.newest) >= l.MaxStreams {
		l.discarded += len(entries)
		return &failure{http.StatusTooManyRequests, "maximum active stream limit exceeded when trying to create stream " + name}
	}
	var ignored []string
	for _, e := range entries {
		if e.Time.Before(l.newest[name].Add(-time.Hour)) {
			ignored = append(ignored, fmt.Sprintf("entry with timestamp %v ignored, reason: 'entry too far behind',\n", e.Time.UTC()))
		} else {
			l.store(name, e)
		}
	}
	if ignored == nil {
		return nil
	}
	l.discarded += len(ignored)
	listed := strings.Join(ignored[:min(len(ignored), 10)], "")
	return &failure{http.StatusBadRequest, fmt.Sprintf("%stotal ignored: %d out of %d for stream: %s", listed, len(ignored), len(entries), name)}
}

func (l *Loki) store(name string, e Entry) {
	if l.seen == nil {
		l.seen, l.newest = make(map[string]bool), make(map[string]time.Time)
	}
	if e.Time.After(l.newest[name]) {
		l.newest[name] = e.Time
	}
	if key := fmt.Sprint(e); !l.seen[key] {
		l.seen[key] = true
		l.entries = append(l.entries, e)
	}
}
