package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const clients = "client_slow_seconds_total"

func oneOffs(prefix string, n int) (events []*event.Event) {
	for i := range n {
		events = append(events, traceBy(fmt.Sprint(prefix, i), time.Second))
	}
	return events
}

func TestTheHeaviestClientIsNamedAfterOneOffsTookEveryPlace(t *testing.T) {
	s := NewSet()
	flush(s, oneOffs("early", defaultPlaces)...)
	s.Text()
	for i := range 50 {
		flush(s, append(oneOffs(fmt.Sprint("flood", i, "-"), 200), traceBy("heavy", 30*time.Second))...)
	}
	text := string(s.Text())
	testlog.Expect(t, "its seconds", sum(text, clients, `"heavy"`), 50*30)
	testlog.Expect(t, "all seconds", sum(text, clients), defaultPlaces+50*230)
}

// It adds up increases as Prometheus does, for a scraper that sees only every third scrape.
func TestAnEndlessFloodLosesNoCountAndKeepsItsBounds(t *testing.T) {
	const rounds, flood = 90, 700
	s := NewSet()
	last := map[string]float64{}
	var increase float64
	for round := 1; round <= rounds; round++ {
		flush(s, append(oneOffs(fmt.Sprint(round, "-"), flood), traceBy("steady", 2*time.Second), traceBy("1-0", time.Second/8))...)
		family := &s.families[tracedClientSeconds]
		if held, most := len(family.byLabels), 3*defaultPlaces+maxReplaced*farewellScrapes+1; held > most {
			t.Errorf("%d series are held, want at most %d", held, most)
		}
		text := string(s.Text())
		testlog.Expect(t, "the steady client", sum(text, clients, `"steady"`), float64(2*round))
		if round%3 != 0 {
			continue
		}
		now := map[string]float64{}
		for line := range strings.Lines(text) {
			if name, _, _ := strings.Cut(line, " "); strings.HasPrefix(name, "klogtrace_"+clients) {
				now[name] = sum(line, clients)
				increase += now[name] - last[name]
			}
		}
		if most := defaultPlaces + maxReplaced*farewellScrapes + 1; len(now) > most {
			t.Errorf("%d series are shown, want at most %d", len(now), most)
		}
		last = now
	}
	testlog.Expect(t, "increase", increase, rounds*(flood+2.125))
}
