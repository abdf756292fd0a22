package report

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

const (
	timelineColumns = 60
	timelineServers = 12
)

// A Timeline is the requests of each server, slot by slot. A slow or failed
// request counts in the slot where it began.
type Timeline struct {
	Start   time.Time         `json:"start"`
	Slot    Millis            `json:"slot_ms"`
	Servers []*ServerTimeline `json:"servers"`
}

// A ServerTimeline is one row of a Timeline. All rows have the same length.
type ServerTimeline struct {
	Server string   `json:"server"`
	Slots  []Impact `json:"slots"`
}

// roundSlot returns the shortest round length that is over a duration.
func roundSlot(over time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Minute} {
		for _, n := range []int{1, 2, 5, 10, 15, 30} {
			if slot := unit * time.Duration(n); slot > over {
				return slot
			}
		}
	}
	return over.Truncate(time.Hour) + time.Hour
}

// timelineOf returns a timeline of the worst servers with at most so many slots, or nil if no request was slow or failed.
func (r *Report) timelineOf(slots int) *Timeline {
	if r.Requests.Count+r.Failed == 0 {
		return nil
	}
	d, span := r.diagnosis, r.Covered
	for _, request := range d.Requests {
		span = span.Join(request.Span)
	}
	slot := roundSlot(span.Duration() / time.Duration(slots-1))
	t := &Timeline{Start: span.Start.Truncate(slot), Slot: Millis(slot)}
	last := min(t.slotOf(span.End), slots-1)
	rows := make(map[string][]diagnose.Impact)
	shown := r.Servers[:min(len(r.Servers), timelineServers)]
	for _, server := range shown {
		rows[server.Name] = make([]diagnose.Impact, last+1)
	}
	cell := func(server string, at time.Time) *diagnose.Impact {
		if rows[server] == nil {
			return new(diagnose.Impact)
		}
		return &rows[server][min(t.slotOf(at), last)]
	}
	for _, request := range d.Requests {
		cell(request.Server, request.Start).Add(request)
	}
	for _, traffic := range d.Traffic {
		cell(traffic.Server, traffic.Start).All += traffic.Requests
	}
	for _, server := range shown {
		row := &ServerTimeline{Server: server.Name}
		for _, impact := range rows[server.Name] {
			row.Slots = append(row.Slots, impactOf(impact))
		}
		t.Servers = append(t.Servers, row)
	}
	if lacking := len(r.Servers) + r.LeftOut["servers"] - len(shown); lacking > 0 {
		r.LeftOut["timeline.servers"] = lacking
	}
	return t
}

func (t *Timeline) slotOf(at time.Time) int {
	return int(max(at.Sub(t.Start), 0) / time.Duration(t.Slot))
}
