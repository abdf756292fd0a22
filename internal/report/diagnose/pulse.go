package diagnose

import (
	"math/bits"
	"time"
)

const (
	tick          = 25 * time.Millisecond
	ticksPerPage  = 1 << 11
	maxPulsePages = 60_000 // 30 MiB: about 35 days of one busy server
	// quickWithin is how soon a request must be answered to prove that the server was running.
	quickWithin = 100 * time.Millisecond
)

// A beat is a kind of proof that a server was running at some moment.
type beat int

const (
	anyBeat   beat = iota // a line was logged, or a request arrived or ended
	quickBeat             // a healthy request came and went within quickWithin
)

// A pulse has one bit for each server, beat and tick. Its size follows the
// time that the logs cover, and not the number of requests.
type pulse struct {
	pages map[pageKey]*page
	// lost says that the logs cover too long a time. Nothing is then known.
	lost bool

	latestKey pageKey
	latest    *page
}

type pageKey struct {
	server string
	number int64
}

type page [2][ticksPerPage / 64]uint64

func tickOf(at time.Time) int64 { return max(at.UnixMilli(), 0) / tick.Milliseconds() }

func (p *pulse) mark(server string, b beat, at time.Time) {
	if p.lost {
		return
	}
	n := tickOf(at)
	if key := (pageKey{server, n / ticksPerPage}); p.latest == nil || key != p.latestKey {
		if p.pages[key] == nil {
			p.pages[key] = new(page)
		}
		p.latestKey = key
		p.latest = p.pages[key]
	}
	p.latest[b][n%ticksPerPage/64] |= 1 << (n % 64)
	if len(p.pages) > maxPulsePages {
		*p = pulse{lost: true}
	}
}

// A reading is the beats of one server in a span.
type reading struct {
	beats   int
	silence Span // the longest, which may begin or end with the span
}

// read takes the beats in a span from every log of one server. Of a very long span it reads the end.
func (p *pulse) read(logs []string, b beat, s Span) (r reading) {
	const longestRead = 2 * time.Minute
	s = endingAt(s.End, min(s.Duration(), longestRead))
	first, last := tickOf(s.Start), tickOf(s.End)
	previous, longest := first, [2]int64{first, first}
	reach := func(n int64) {
		if n-previous > longest[1]-longest[0] {
			longest = [2]int64{previous, n}
		}
		previous = n
	}
	for base := first - first%64; base <= last; base += 64 {
		for word := p.word(logs, b, base); word != 0; word &= word - 1 {
			if n := base + int64(bits.TrailingZeros64(word)); first <= n && n <= last {
				r.beats++
				reach(n)
			}
		}
	}
	reach(last)
	r.silence = Span{timeOfTick(longest[0]), timeOfTick(longest[1])}
	return r
}

func timeOfTick(n int64) time.Time { return time.UnixMilli(n * tick.Milliseconds()).UTC() }

func (p *pulse) word(logs []string, b beat, firstTick int64) (word uint64) {
	for _, name := range logs {
		if found := p.pages[pageKey{name, firstTick / ticksPerPage}]; found != nil {
			word |= found[b][firstTick%ticksPerPage/64]
		}
	}
	return word
}
