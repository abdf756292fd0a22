package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report"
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

// rows holds the requests column by column, and each text once. That keeps a large page small and quick to load.
type rows struct {
	// Texts starts with "". A text in any other field is an index of it.
	Texts         []string             `json:"texts"`
	TextColumns   map[string][]int32   `json:"textColumns"`
	NumberColumns map[string][]float64 `json:"numberColumns"`
	// Details has a list of numbers for each request, in which a few in a row describe one item.
	Details map[string][][]float64 `json:"details"`

	indexes map[string]int32 // of Texts
	// requests has the longest first, and other work last. places counts them from 1.
	requests []*report.Request
	places   map[*report.Request]int
	keys     map[*report.Request]string
	// ofEntry has the requests by the ids of their entries.
	ofEntry map[string]*report.Request
	// quoted counts the requests that have all their lines.
	quoted int
}

func rowsOf(r *report.Report) *rows {
	p := &rows{
		Texts: []string{""}, TextColumns: map[string][]int32{}, NumberColumns: map[string][]float64{}, Details: map[string][][]float64{},
		indexes: map[string]int32{"": 0}, requests: slices.Clone(r.Kept.Requests),
	}
	if r.Request != nil && r.Request.Request != nil && !slices.Contains(p.requests, r.Request.Request) {
		p.requests = append(p.requests, r.Request.Request)
	}
	slices.SortStableFunc(p.requests, func(a, b *report.Request) int {
		return cmp.Or(cmp.Compare(bit(a.Internal, 1), bit(b.Internal, 1)), cmp.Compare(b.Duration(), a.Duration()))
	})
	p.index()
	stalls, toQuote := newStallIndex(r.Stalls), p.chooseToQuote(r)
	for _, request := range p.requests {
		p.addNames(request)
		p.addFigures(request)
		p.addNumber("incident", float64(r.NumberOf(request.Cluster, request.Incident)))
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

// index names each request by its first entry, so that a URL also fits another page of the same logs.
func (p *rows) index() {
	const digits = 10
	p.keys = make(map[*report.Request]string, len(p.requests))
	p.places = make(map[*report.Request]int, len(p.requests))
	p.ofEntry = make(map[string]*report.Request, len(p.requests))
	uses := make(map[string]int, len(p.requests))
	for i, r := range p.requests {
		key := r.Entries[0].ID[:digits]
		uses[key]++
		if uses[key] > 1 {
			key += fmt.Sprint("-", uses[key])
		}
		p.keys[r] = key
		p.places[r] = i + 1
		for _, entry := range slices.Concat(r.Entries, r.Blocks) {
			p.ofEntry[entry.ID] = r
		}
	}
}

// forgetIndexes frees what only the making of the rows needs.
func (p *rows) forgetIndexes() {
	*p = rows{Texts: p.Texts, TextColumns: p.TextColumns, NumberColumns: p.NumberColumns, Details: p.Details}
}

// chooseToQuote spends maxQuotedBytes on the evidence, on the longest few of each incident, and then on the longest of all.
func (p *rows) chooseToQuote(r *report.Report) map[*report.Request]bool {
	const fewOfEach = 10
	var first []*report.Request
	if r.Request != nil {
		first = append(first, r.Request.Request)
	}
	for _, inc := range r.Incidents {
		for _, entry := range inc.Evidence {
			first = append(first, p.ofEntry[entry.ID])
		}
	}
	taken := make(map[string]int)
	for _, request := range p.requests {
		if taken[request.Incident]++; taken[request.Incident] <= fewOfEach {
			first = append(first, request)
		}
	}
	chosen, room := make(map[*report.Request]bool), maxQuotedBytes
	for _, request := range append(first, p.requests...) {
		if request != nil && room > 0 && !chosen[request] {
			chosen[request] = true
			for _, detail := range request.Details {
				room -= len(detail.Raw)
			}
		}
	}
	return chosen
}

// indexOf returns the index of a text as the terminal spells it.
func (p *rows) indexOf(text string) int32 {
	if index, known := p.indexes[text]; known {
		return index
	}
	if safe := terminal.Safe(text); safe != text {
		return p.indexOf(safe)
	}
	p.indexes[text] = int32(len(p.Texts))
	p.Texts = append(p.Texts, text)
	return p.indexes[text]
}

func (p *rows) addText(column, text string) {
	addCell(p.TextColumns, column, p.indexOf(text), len(p.requests))
}

func (p *rows) addNumber(column string, number float64) {
	addCell(p.NumberColumns, column, number, len(p.requests))
}

func (p *rows) addDetails(name string, numbers []float64) {
	addCell(p.Details, name, append([]float64{}, numbers...), len(p.requests))
}

func addCell[Cell any](columns map[string][]Cell, name string, cell Cell, length int) {
	if columns[name] == nil {
		columns[name] = make([]Cell, 0, length)
	}
	columns[name] = append(columns[name], cell)
}

// addNames spells each name as the terminal's tables do.
func (p *rows) addNames(r *report.Request) {
	client, resource := r.ClientName(), r.ResourceName()
	if r.Internal {
		client, resource = r.Component, r.Resource
	}
	var agent, lease, failure string
	var numbers []string
	for _, detail := range r.Details {
		agent = cmp.Or(agent, detail.UserAgent)
		if detail.Number != "" {
			numbers = append(numbers, detail.Number)
		}
	}
	if r.LeaderLease {
		lease = r.Object()
	}
	if r.Failed {
		failure = r.Entries[0].Text
	}
	for _, cell := range [...][2]string{
		{"key", p.keys[r]}, {"cluster", r.Cluster}, {"server", report.OrUnnamed(r.Server)}, {"client", client}, {"namespace", r.Namespace}, {"resource", resource},
		{"class", r.Class}, {"cause", string(r.Cause)}, {"webhook", r.Webhook}, {"verb", r.Verb}, {"action", r.Action()}, {"object", r.Object()},
		{"lease", lease}, {"url", r.URL}, {"user", r.User}, {"address", r.ClientIP}, {"agent", agent}, {"auditID", r.AuditID},
		{"traces", strings.Join(numbers, " ")}, {"error", failure}, {"outcome", outcomeOf(r)},
	} {
		p.addText(cell[0], cell[1])
	}
}

// outcomeOf lets a search find what the badge of a request says.
func outcomeOf(r *report.Request) string {
	switch {
	case r.Internal:
		return "other work"
	case r.TimedOut || r.Status == 504:
		return fmt.Sprint("failed, timed out, timeout ", r.Status)
	case r.Failed:
		return fmt.Sprint("failed ", r.Status)
	}
	return "slow"
}

func (p *rows) addFigures(r *report.Request) {
	// Unless it stands for others too, a request weighs what it took.
	var extraTime time.Duration
	if r.Slow || r.Internal {
		extraTime = r.Time - r.Duration()
	}
	p.addNumber("start", float64(r.Start.UTC().UnixMilli()))
	p.addNumber("duration", milliseconds(r.Duration()))
	p.addNumber("count", float64(r.Count))
	p.addNumber("extraTime", milliseconds(extraTime))
	p.addNumber("flags", float64(bit(r.Slow, flagSlow)|bit(r.Failed, flagFailed)|bit(r.Internal, flagOtherWork)|bit(r.TimedOut, flagTimedOut)))
	p.addNumber("status", float64(r.Status))
	p.addNumber("listed", float64(r.Listed))
}

func (p *rows) addSteps(r *report.Request) {
	waterfall := r.Waterfall()
	var numbers []float64
	for _, step := range waterfall.Steps {
		offset := time.Duration(step.Offset).Round(time.Millisecond)
		numbers = append(numbers,
			float64(step.Depth), float64(p.indexOf(step.Name)), milliseconds(offset), milliseconds(time.Duration(step.Duration)), float64(bit(step.Slow, 1)))
	}
	p.addDetails("steps", numbers)
	p.addText("timeWent", waterfall.TimeWent)
}

func (p *rows) addWaits(r *report.Request) {
	var latencies, calls []float64
	for _, detail := range r.Details {
		for _, part := range detail.Latency {
			latencies = append(latencies, float64(p.indexOf(part.Part)), milliseconds(part.Duration))
		}
	}
	for _, call := range r.WebhookCalls {
		calls = append(calls, float64(p.indexOf(report.OrUnnamed(call.Name))), milliseconds(call.Duration))
	}
	p.addDetails("latencies", latencies)
	p.addDetails("calls", calls)
}

// addEntries gives each entry as its text, and 1 if that is its lines or 0 if it is a summary. Lines are as logged, to be copied.
func (p *rows) addEntries(r *report.Request, quote bool) {
	var numbers []float64
	isWhole := true
	for i, entry := range slices.Concat(r.Entries, r.Blocks) {
		if raw := r.Details[i].Raw; quote && raw != "" {
			numbers = append(numbers, float64(len(p.Texts)), 1)
			p.Texts = append(p.Texts, raw)
		} else {
			numbers = append(numbers, float64(p.indexOf(entry.Text)), 0)
			isWhole = false
		}
	}
	p.quoted += bit(isWhole, 1)
	p.addDetails("entries", numbers)
}
