package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// maxQuotedBytes bounds the whole log lines in a page, so that a large one still opens at once.
const maxQuotedBytes = 6 << 20

// The bits of the column "flags".
const (
	flagSlow = 1 << iota
	flagFailed
	flagOtherWork
	flagTimedOut
)

// pageRows holds the requests column by column, and each text once. That keeps a large page small and quick to load.
type pageRows struct {
	// Texts starts with "". A text in any other field is an index of it.
	Texts         []string             `json:"texts"`
	TextColumns   map[string][]int     `json:"textColumns"`
	NumberColumns map[string][]float64 `json:"numberColumns"`
	// Details has a list of numbers for each request, in which a few in a row describe one item.
	Details map[string][][]float64 `json:"details"`

	indexes map[string]int // of Texts
	// requests has the longest first, and other work last.
	requests []*diagnose.Request
	keys     map[*diagnose.Request]string
	// ofEvidence has the requests that incidents quote, by the id of the entry.
	ofEvidence map[string]*diagnose.Request
	// quoted counts the requests that have all their lines.
	quoted int
}

func (r *Report) pageRows(numbers incidentNumbers) *pageRows {
	p := &pageRows{
		Texts: []string{""}, TextColumns: map[string][]int{}, NumberColumns: map[string][]float64{}, Details: map[string][][]float64{},
		indexes: map[string]int{"": 0}, requests: slices.Clone(r.diagnosis.Requests),
	}
	slices.SortStableFunc(p.requests, func(a, b *diagnose.Request) int {
		return cmp.Or(cmp.Compare(bit(a.Internal, 1), bit(b.Internal, 1)), cmp.Compare(b.Duration(), a.Duration()))
	})
	p.keys = keysOf(p.requests)
	p.ofEvidence = r.requestsOfEvidence()
	stalls, toQuote := newStallIndex(r.Stalls), p.chooseToQuote()
	for _, request := range p.requests {
		p.addNames(request)
		p.addFigures(request)
		p.addNumber("incident", float64(numbers[request.Incident]))
		p.addNumber("stall", float64(stalls.numberOf(request)))
		p.addSteps(request)
		p.addWaits(request)
		p.addEntries(request, toQuote[request])
	}
	return p
}

func bit(isSet bool, value int) int {
	if isSet {
		return value
	}
	return 0
}

// keysOf names each request by its first entry, so that a URL also fits another page of the same logs.
func keysOf(requests []*diagnose.Request) map[*diagnose.Request]string {
	const digits = 10
	keys, uses := make(map[*diagnose.Request]string, len(requests)), make(map[string]int, len(requests))
	for _, r := range requests {
		key := r.Sightings[0].ID[:digits]
		uses[key]++
		if uses[key] > 1 {
			key += "-" + strconv.Itoa(uses[key])
		}
		keys[r] = key
	}
	return keys
}

func (r *Report) requestsOfEvidence() map[string]*diagnose.Request {
	isEvidence := make(map[string]bool)
	for _, inc := range r.Incidents {
		for _, entry := range inc.Evidence {
			isEvidence[entry.ID] = true
		}
	}
	requests := make(map[string]*diagnose.Request)
	for _, request := range r.diagnosis.Requests {
		for _, s := range entriesOf(request) {
			if isEvidence[s.ID] {
				requests[s.ID] = request
			}
		}
	}
	return requests
}

func entriesOf(r *diagnose.Request) []*diagnose.Sighting { return slices.Concat(r.Sightings, r.Blocks) }

// chooseToQuote spends maxQuotedBytes on the evidence, on the longest few of each incident, and then on the longest of all.
func (p *pageRows) chooseToQuote() map[*diagnose.Request]bool {
	const fewOfEach = 10
	var evidence, few []*diagnose.Request
	taken := make(map[*diagnose.Incident]int)
	for _, r := range p.requests {
		if slices.ContainsFunc(entriesOf(r), func(s *diagnose.Sighting) bool { return p.ofEvidence[s.ID] != nil }) {
			evidence = append(evidence, r)
		} else if taken[r.Incident] < fewOfEach {
			taken[r.Incident]++
			few = append(few, r)
		}
	}
	chosen, room := make(map[*diagnose.Request]bool), maxQuotedBytes
	for _, r := range slices.Concat(evidence, few, p.requests) {
		if room > 0 && !chosen[r] {
			chosen[r] = true
			for _, s := range entriesOf(r) {
				room -= len(s.Raw)
			}
		}
	}
	return chosen
}

// indexOf returns the index of a text as the terminal spells it.
func (p *pageRows) indexOf(text string) int {
	if index, known := p.indexes[text]; known {
		return index
	}
	safe := terminal.Safe(text)
	if _, known := p.indexes[safe]; !known {
		p.indexes[safe] = len(p.Texts)
		p.Texts = append(p.Texts, safe)
	}
	return p.indexes[safe]
}

func (p *pageRows) addText(column, text string) {
	p.TextColumns[column] = append(p.TextColumns[column], p.indexOf(text))
}

func (p *pageRows) addNumber(column string, number float64) {
	p.NumberColumns[column] = append(p.NumberColumns[column], number)
}

func (p *pageRows) addDetails(name string, numbers []float64) {
	p.Details[name] = append(p.Details[name], append([]float64{}, numbers...))
}

// addNames spells each name as the terminal's tables do.
func (p *pageRows) addNames(r *diagnose.Request) {
	client, resource := clientOf(r), cmp.Or(r.Resource, "(none)")
	if r.Internal {
		client, resource = r.Component, r.Resource
	}
	var agent, address, lease, failure string
	var numbers []string
	for _, s := range entriesOf(r) {
		agent, address = cmp.Or(agent, s.Request.UserAgent), cmp.Or(address, s.Request.ClientIP)
		if s.Number != "" {
			numbers = append(numbers, s.Number)
		}
	}
	if r.LeaderLease {
		lease = r.Object()
	}
	if r.Failed {
		failure = r.BestEntry().Text
	}
	for _, cell := range [...][2]string{
		{"key", p.keys[r]}, {"server", serverName(r.Server)}, {"client", client}, {"namespace", r.Namespace}, {"resource", resource},
		{"cause", r.Class}, {"diagnosis", string(causeOf(r))}, {"webhook", webhookOf(r, failure)},
		{"verb", r.Verb}, {"action", actionOf(r)}, {"object", r.Object()}, {"lease", lease}, {"url", r.URL},
		{"user", r.User}, {"address", address}, {"agent", agent}, {"auditID", r.AuditID}, {"traces", strings.Join(numbers, " ")}, {"error", failure},
	} {
		p.addText(cell[0], cell[1])
	}
}

// webhookOf returns the webhook that took a request's time, or else the one that its error names.
func webhookOf(r *diagnose.Request, failure string) string {
	if r.Webhook == "" && causeOf(r) == diagnose.AdmissionWebhook && strings.Contains(failure, r.Incident.Subject) {
		return r.Incident.Subject
	}
	return r.Webhook
}

func (p *pageRows) addFigures(r *diagnose.Request) {
	// Unless the logs were sampled, a request weighs what it took.
	var extraTime time.Duration
	if r.Slow || r.Internal {
		extraTime = r.Weight.Time - r.Duration()
	}
	p.addNumber("start", float64(r.Start.UnixMilli()))
	p.addNumber("duration", milliseconds(r.Duration()))
	p.addNumber("count", float64(r.Weight.Count))
	p.addNumber("extraTime", milliseconds(extraTime))
	p.addNumber("flags", float64(bit(r.Slow, flagSlow)|bit(r.Failed, flagFailed)|bit(r.Internal, flagOtherWork)|bit(r.TimedOut, flagTimedOut)))
	p.addNumber("status", float64(r.Status))
	p.addNumber("listed", float64(r.Listed()))
}

func (p *pageRows) addSteps(r *diagnose.Request) {
	steps, slow := waterfallOf(r)
	var numbers []float64
	for _, step := range steps {
		offset := time.Duration(step.Offset).Round(time.Millisecond)
		numbers = append(numbers, float64(step.Depth), float64(p.indexOf(step.Name)), milliseconds(offset), milliseconds(time.Duration(step.Duration)))
	}
	p.addDetails("steps", numbers)
	p.addNumber("slowStep", float64(slow))
}

func (p *pageRows) addWaits(r *diagnose.Request) {
	var latencies, calls []float64
	if r.Audit != nil {
		for _, part := range r.Audit.Latency {
			latencies = append(latencies, float64(p.indexOf(part.Part)), milliseconds(part.Duration))
		}
	}
	for _, call := range r.WebhookCalls() {
		calls = append(calls, float64(p.indexOf(cmp.Or(call.Webhook, "(unnamed)"))), milliseconds(call.Cause.Duration))
	}
	p.addDetails("latencies", latencies)
	p.addDetails("calls", calls)
}

// addEntries gives each entry as its text, and 1 if that is its lines or 0 if it is a summary. Lines are as logged, to be copied.
func (p *pageRows) addEntries(r *diagnose.Request, quote bool) {
	var numbers []float64
	isWhole := true
	for _, s := range entriesOf(r) {
		if quote && s.Raw != "" {
			numbers = append(numbers, float64(len(p.Texts)), 1)
			p.Texts = append(p.Texts, s.Raw)
		} else {
			numbers = append(numbers, float64(p.indexOf(s.Text)), 0)
			isWhole = false
		}
	}
	p.quoted += bit(isWhole, 1)
	p.addDetails("entries", numbers)
}
