package testlog

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	flattenedHeader = regexp.MustCompile(` ?([IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6}) +(\d+) `)
	flattenedStep   = regexp.MustCompile(`([^\]]|\)\]+) (Trace\[\d+\]: )`)
	traceNumber     = regexp.MustCompile(`Trace\[\d+\]`)
	traceClock      = regexp.MustCompile(`\((\d\d-\w{3}-\d{4} )?\d\d:\d\d:\d\d\.\d{3}\)`)
)

// clusterEntries is every entry of the cluster logs, with its newlines back.
var clusterEntries = sync.OnceValue(func() (entries []string) {
	for _, name := range Names("logs/cluster/*.log") {
		text := flattenedHeader.ReplaceAllString(Read(name), "\x00$1       $2 ")
		for _, entry := range strings.Split(text, "\x00")[1:] {
			entries = append(entries, flattenedStep.ReplaceAllString(strings.TrimSpace(entry), "$1\n$2"))
		}
	}
	return entries
})

// A Generator makes an endless log from the entries of the cluster logs,
// shuffled, each with a time and trace number of its own.
type Generator struct {
	// Now is the time of the last entry.
	Now time.Time
	// Spacing is the most time between two entries.
	Spacing time.Duration
	// Entries and Traces count what has been made.
	Entries, Traces int

	random *rand.Rand
	deck   []string
}

// NewGenerator returns a Generator whose log starts in 2026.
func NewGenerator(seed uint64, onlyTraces bool) *Generator {
	g := &Generator{Now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(seed, 0))}
	g.Spacing = 300 * time.Millisecond // which gives stalls about as often as the real logs do
	g.deck = slices.DeleteFunc(slices.Clone(clusterEntries()), func(entry string) bool {
		return onlyTraces && !strings.Contains(entry, "Trace[")
	})
	return g
}

// Next returns the lines of the next entry.
func (g *Generator) Next() []string {
	entry := g.deck[g.random.IntN(len(g.deck))]
	g.Now = g.Now.Add(time.Duration(1+g.random.IntN(int(g.Spacing.Microseconds()))) * time.Microsecond)
	g.Entries++
	if strings.Contains(entry, "Trace[") {
		g.Traces++
		logged, _ := loggedAt(entry)
		entry = traceNumber.ReplaceAllLiteralString(entry, "Trace["+strconv.Itoa(1e9+g.Traces)+"]")
		entry = traceClock.ReplaceAllStringFunc(entry, func(clock string) string {
			layout := "(02-Jan-2006 15:04:05.000)"
			if len(clock) < len(layout) {
				layout = "(15:04:05.000)"
			}
			at, _ := time.Parse("2006-01-02 15:04:05.000)", logged.Format("2006-01-02 ")+clock[len(clock)-len("15:04:05.000)"):])
			return at.Add(g.Now.Sub(logged)).Format(layout)
		})
	}
	return strings.Split(fmt.Sprintf("%c%s%s", entry[0], g.Now.Format(klogTime), entry[1+len(klogTime):]), "\n")
}

// Lines returns whole entries of at least n lines in all.
func (g *Generator) Lines(n int) (lines []string) {
	for len(lines) < n {
		lines = append(lines, g.Next()...)
	}
	return lines
}
