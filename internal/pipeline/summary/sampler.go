package summary

import (
	"net/http"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
)

const (
	// keptWhole is how many like records of one step are no flood yet.
	keptWhole = 3
	// mostFloods bounds what is followed in one step. Any further kind of record is kept whole.
	mostFloods = 1000
)

// A Sampler thins the floods among quick refusals and changes, one step of the diagnosis at a time. The first few
// like records pass at once. The last of the others stands for them all, so the flood keeps its start and its end.
// The zero value is ready.
type Sampler struct {
	step   int64
	floods map[string]*flood
	order  []*flood
	key    []byte
}

type flood struct {
	records int
	sample  *event.Event // nil until there is a flood
}

func stepOf(ev *event.Event) int64 { return observe.StepOf(observe.MomentOf(ev.Time)) }

// EndsBefore reports whether Flush must come before an event. One that is only just out of order ends nothing.
func (s *Sampler) EndsBefore(ev *event.Event) bool {
	step := stepOf(ev)
	return len(s.order) > 0 && step != s.step && step != s.step-1
}

// Takes reports whether a sample will stand for a record.
func (s *Sampler) Takes(ev *event.Event) bool {
	if len(s.order) == 0 {
		s.step = stepOf(ev)
	}
	if stepOf(ev) != s.step || ev.Count > 0 {
		return false
	}
	f := s.floodOf(ev)
	if f == nil {
		return false
	}
	f.records++
	if f.records <= keptWhole {
		return false
	}
	sample := *ev
	sample.Event = ev.Clone()
	sample.Raw = strings.Clone(ev.Raw)
	sample.Stream = strings.Clone(ev.Stream)
	f.sample = &sample
	return true
}

func (s *Sampler) floodOf(ev *event.Event) *flood {
	const longestKey = 2048
	s.key = appendLikeness(s.key[:0], ev)
	if known := s.floods[string(s.key)]; known != nil || len(s.order) == mostFloods || len(s.key) > longestKey {
		return known
	}
	if s.floods == nil {
		s.floods = make(map[string]*flood)
	}
	f := new(flood)
	s.floods[string(s.key)] = f
	s.order = append(s.order, f)
	return f
}

// appendLikeness appends all that two records must share for one to stand for the other.
func appendLikeness(key []byte, ev *event.Event) []byte {
	r, a, log := ev.Request, ev.Audit, logOf(ev)
	add := func(texts ...string) {
		for _, text := range texts {
			key = append(append(key, text...), 0)
		}
	}
	add(log.Tag, log.Server, log.Node, log.Cluster, a.Stage, a.Denial, a.DeniedBy)
	add(r.User, r.ImpersonatedUser, r.Component, r.Verb, r.APIGroup, r.Resource, r.Subresource)
	add(a.FailedOpen...)
	if r.Status >= http.StatusInternalServerError {
		add(a.Message) // it names the cause
	}
	if ev.Lease != nil || r.Resource == "nodes" || observe.IsChange(ev) {
		add(r.Namespace, r.Name)
	}
	return append(key, byte(r.Status>>8), byte(r.Status))
}

// Flush returns the samples, and how many records they stand for besides themselves.
func (s *Sampler) Flush() (samples []*event.Event, leftOut int) {
	for _, f := range s.order {
		if count := f.records - keptWhole; count > 1 {
			f.sample.Count = count
			leftOut += count - 1
		}
		if f.sample != nil {
			samples = append(samples, f.sample)
		}
	}
	clear(s.floods)
	s.order = nil
	return samples, leftOut
}
