package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

const (
	timelineColumns = 60
	timelineServers = 12
	maxSlots        = 100_000
	maxPlaces       = 1000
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

type place struct{ cluster, server string }

// slots count requests by place and time. A slot is a second, and gets wider whenever there are too many.
type slots struct {
	width   time.Duration
	impacts map[slotKey]*Impact
	places  map[place]place // to copies that own their memory
	// latest is the slot that was added last. In a log that is in order, most records fall into it.
	latest    *Impact
	latestKey slotKey
}

type slotKey struct {
	place
	start time.Time
}

// at returns the slot of a place and a time, which it adds if need be. The place may be borrowed.
func (s *slots) at(p place, moment time.Time) *Impact {
	if s.impacts == nil {
		*s = slots{width: time.Second, impacts: map[slotKey]*Impact{}, places: map[place]place{}}
	}
	if since := moment.Sub(s.latestKey.start); s.latest != nil && 0 <= since && since < s.width && p == s.latestKey.place {
		return s.latest
	}
	key := slotKey{p, moment.UTC().Truncate(s.width)}
	if found := s.impacts[key]; found != nil {
		return found
	}
	if len(s.impacts) >= maxSlots && s.width < 24*time.Hour {
		s.widen()
		return s.at(p, moment)
	}
	key.place = s.keepPlace(p)
	if s.impacts[key] == nil {
		s.impacts[key] = new(Impact)
	}
	s.latest = s.impacts[key]
	s.latestKey = key
	return s.latest
}

func (s *slots) keepPlace(p place) place {
	if _, isKnown := s.places[p]; !isKnown && len(s.places) >= maxPlaces {
		p.server = "(others)"
	}
	if _, isKnown := s.places[p]; !isKnown {
		owned := place{strings.Clone(p.cluster), strings.Clone(p.server)}
		s.places[owned] = owned
	}
	return s.places[p]
}

func (s *slots) widen() {
	widths := []time.Duration{time.Second, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour, 24 * time.Hour}
	s.width = widths[slices.Index(widths, s.width)+1]
	wider := map[slotKey]*Impact{}
	for key, impact := range s.impacts {
		key.start = key.start.Truncate(s.width)
		if other := wider[key]; other != nil {
			impact.add(*other)
		}
		wider[key] = impact
	}
	s.impacts = wider
	s.latest = nil
}

// servers adds up the slots of each server. The most hurt comes first.
func (s *slots) servers() []*Server {
	byName := map[string]*Server{}
	for key, impact := range s.impacts {
		if byName[key.server] == nil {
			byName[key.server] = &Server{Name: key.server}
		}
		byName[key.server].add(*impact)
	}
	harm := func(s *Server) float64 { return time.Duration(s.Total).Seconds() + float64(s.Failed) }
	return slices.SortedFunc(maps.Values(byName), func(a, b *Server) int { return cmp.Or(cmp.Compare(harm(b), harm(a)), cmp.Compare(a.Name, b.Name)) })
}

func (im *Impact) add(other Impact) {
	im.Slow += other.Slow
	im.Failed += other.Failed
	im.All += other.All
	im.Total = im.Total.plus(time.Duration(other.Total))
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

// timelineOf returns a timeline of the worst servers, or nil if no request was slow or failed.
func (r *Report) timelineOf(counted *slots) *Timeline {
	if r.Requests.Count+r.Failed == 0 {
		return nil
	}
	span := r.Covered
	for key := range counted.impacts {
		span = span.Join(observe.AtTime(key.start))
	}
	slot := roundSlot(span.Duration() / (timelineColumns - 1))
	t := &Timeline{Start: span.Start.UTC().Truncate(slot), Slot: Millis(slot)}
	last := min(t.slotOf(span.End.UTC()), timelineColumns-1)
	rows := map[string][]Impact{}
	for _, server := range r.Servers[:min(len(r.Servers), timelineServers)] {
		rows[server.Name] = make([]Impact, last+1)
		t.Servers = append(t.Servers, &ServerTimeline{server.Name, rows[server.Name]})
	}
	for key, impact := range counted.impacts {
		if row := rows[key.server]; row != nil {
			row[min(t.slotOf(key.start), last)].add(*impact)
		}
	}
	r.noteLeftOut("timeline.servers", len(r.Servers)+r.LeftOut["servers"]-len(t.Servers))
	return t
}

func (t *Timeline) slotOf(at time.Time) int {
	return int(max(at.Sub(t.Start), 0) / time.Duration(t.Slot))
}
