package loki

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/httpclient"
)

// An entryStatus is what Loki did with an entry.
type entryStatus uint8

const (
	stored entryStatus = iota
	tooOld
	tooNew
	tooLong
	tooFarBehind
)

var adviceOnEntry = map[entryStatus]string{
	tooOld:       "Loki refuses entries as too old: raise reject_old_samples_max_age or turn off reject_old_samples",
	tooNew:       "the entries lie in the future: check timezone and year, or raise creation_grace_period",
	tooLong:      "raise max_line_size in Loki to 256KB",
	tooFarBehind: "Loki refuses entries as too old for their stream: leave late_after on, or raise max_chunk_age",
}

// A refusal is what the prose of a 400 says about the entries of one stream.
//
// Loki's distributor lists its refusals, each like
//
//	2 errors like: entry for stream '{job="a"}' has timestamp too old: 2026-03-30T17:56:00Z, oldest acceptable …
//
// Its ingester then sees the rest. If that refuses any, its reply hides the distributor's, and ends in
//
//	user 'fake', total ignored: 19 out of 680 for stream: {job="a"}
type refusal struct {
	old, future, long int // how many the distributor refused
	lineLimit         int
	behind, seen      int // how many the ingester refused, and how many it saw
}

var (
	labelValue     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	badTime        = regexp.MustCompile(`(?:(\d+) errors like: )?entry for stream '[^']*' has timestamp too (old|new)`)
	longLine       = regexp.MustCompile(`(?i)(?:(\d+) errors like: )?max entry size '(\d+)' bytes exceeded`)
	ignored        = regexp.MustCompile(`(?s)(?:entry too far behind|entry out of order).*total ignored: (\d+) out of (\d+)`)
	tenantRateText = regexp.MustCompile(`(?i)^ingestion rate limit exceeded for user \S+ \(limit: (\d+) bytes/sec\)`)
)

func readRefusal(reply string) (r refusal) {
	reply = labelValue.ReplaceAllString(reply, "") // they may hold log text, which must not pass for Loki's words
	for _, match := range badTime.FindAllStringSubmatch(reply, -1) {
		if match[2] == "old" {
			r.old += max(number(match[1]), 1)
		} else {
			r.future += max(number(match[1]), 1)
		}
	}
	for _, match := range longLine.FindAllStringSubmatch(reply, -1) {
		r.long += max(number(match[1]), 1)
		r.lineLimit = number(match[2])
	}
	if match := ignored.FindStringSubmatch(reply); match != nil {
		r.behind, r.seen = number(match[1]), number(match[2])
	}
	// These entries were dropped too, for a setting that an operator can mend.
	if strings.Contains(reply, "structured metadata") {
		return refusal{}
	}
	return r
}

func number(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32) // absent is zero, and too large is the largest
	return int(n)
}

func (r refusal) namesEntries() bool { return r.old+r.future+r.long+r.behind > 0 }

// statuses returns one for each entry. They are in the order of their times,
// so those that are too old or too far behind are the first, and those too new the last.
// It is not certain if Loki's counts do not add up, and there are several entries to choose from.
func (r refusal) statuses(entries []entry) (statuses []entryStatus, certain bool) {
	statuses = make([]entryStatus, len(entries))
	long := 0
	for i := range entries {
		switch {
		case i < r.behind:
			statuses[i] = tooFarBehind
		case i < r.old:
			statuses[i] = tooOld
		case i >= len(entries)-r.future:
			statuses[i] = tooNew
		case r.long > 0 && (len(entries[i].line) > r.lineLimit || len(entries) == 1):
			statuses[i] = tooLong
			long++
		}
	}
	if r.behind > 0 {
		return statuses, r.seen == len(entries) || len(entries) == 1
	}
	return statuses, long == r.long && r.old+r.future <= len(entries) || len(entries) == 1
}

// tenantRate returns the bytes a second that a 429 names as the tenant's limit, or 0.
func tenantRate(reply string) int {
	if match := tenantRateText.FindStringSubmatch(reply); match != nil {
		return number(match[1])
	}
	return 0
}

// adviceOnSettings is for a 400 that names no entry.
func adviceOnSettings(r *httpclient.Reply) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.Body, phrase) })
	}
	switch {
	case says("allow_structured_metadata"):
		return "turn on allow_structured_metadata in Loki, or unset structured_metadata"
	case says("structured metadata"):
		return "put less in structured_metadata, or raise Loki's limit"
	case says("missing required labels"):
		return "add them to labels"
	case says("label names; limit", "label name too long", "label value too long", "error parsing labels"):
		return "change labels, or raise Loki's limit"
	case says("tenant ID", "org id", "org IDs"):
		return "check tenant_id"
	}
	return r.Advice()
}
