package parser_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var multiLineSamples = []string{
	testlog.ClusterB, "logs/lab/v1.17.log", "logs/lab/v1.25.log", "logs/lab/v1.34.log", "logs/lab/v1.34-json.log",
	"logs/forms/midnight-and-two-levels.log", "logs/forms/values-and-look-alikes.log",
}

// content is what an event must keep in any form.
func content(events []parsed) (shown []string) {
	for _, ev := range events {
		ev.Server = ""
		if ev.Prefix, ev.Raw = "", ""; ev.Level == "unknown" {
			ev.Time = testlog.ReadAt
		}
		shown = append(shown, show(ev))
	}
	return shown
}

func expectSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	expect(t, what+" count", len(got), len(want))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s:\n got %s\nwant %s", what, got[i], want[i])
		}
	}
}

func TestEveryFormGivesTheSameEvents(t *testing.T) {
	for sample, name := range multiLineSamples {
		lines := testlog.Lines(name)
		all, onlyTraces := content(parse(lines...)), content(traces(parse(lines...)))
		for i, formName := range slices.Sorted(maps.Keys(testlog.Forms)) {
			if strings.Contains(name, "lab/") && i%4 != sample%4 {
				continue // each form gets one of the four large samples
			}
			wrapped := parse(testlog.Wrap(lines, testlog.Forms[formName])...)
			switch {
			case formName != "stern" && formName != "logfmt":
				expectSame(t, name+" as "+formName, content(wrapped), all)
			case !strings.Contains(name, "json"): // only a marker reveals these two, so they stay on lines that have none
				expectSame(t, name+" as "+formName, content(traces(wrapped)), onlyTraces)
			}
		}
	}
}

func TestFlatteningKeepsTheTraces(t *testing.T) {
	squeeze := func(events []parsed) []string {
		events = traces(events)
		for _, ev := range events {
			if ev.Request != nil {
				ev.Request.Component, _, _ = strings.Cut(ev.Request.Component, "\t")
			}
		}
		shown := content(events)
		for i := range shown {
			shown[i] = strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(shown[i])
		}
		return shown
	}
	for _, name := range multiLineSamples[:4] {
		for _, form := range []string{"plain", "journald", "timestamps", "stern"} {
			flat := testlog.Flatten(testlog.Wrap(testlog.Lines(name), testlog.Forms[form]))
			got, want := squeeze(parse(flat)), squeeze(parseSample(name))
			if form != "plain" { // a prefix after a newline in a value cannot be told from the value
				hasNewline := func(s string) bool { return strings.Contains(s, "second-line") }
				got, want = slices.DeleteFunc(got, hasNewline), slices.DeleteFunc(want, hasNewline)
			}
			expectSame(t, name+" as "+form, got, want)
		}
	}
}

func interleave(random *rand.Rand, a, b []string) (merged []string) {
	for len(a)+len(b) > 0 {
		if random.IntN(len(a)+len(b)) < len(a) {
			merged, a = append(merged, a[0]), a[1:]
		} else {
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return merged
}

// Both sources are the same log, so every trace number is used twice at once.
func TestInterleavedSourcesStayApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range multiLineSamples[:2] {
		lines := testlog.Lines(name)
		want := content(traces(parse(append(slices.Clone(lines), lines...)...)))
		slices.Sort(want)
		for form, rename := range map[string][2]string{
			"kubectl-prefix": {"api-a", "api-b"}, "stern": {"api-a", "api-b"}, "journald": {"[4410]", "[4411]"}, "cri-partial": {"stderr", "stdout"},
		} {
			a := testlog.Wrap(lines, testlog.Forms[form])
			b := slices.Clone(a)
			for i := range b {
				b[i] = strings.Replace(b[i], rename[0], rename[1], 1)
			}
			got := content(traces(parse(interleave(random, a, b)...)))
			slices.Sort(got)
			expectSame(t, name+" as "+form, got, want)
		}
	}
}

func TestEveryLineIsInExactlyOneEvent(t *testing.T) {
	var pool []string
	for _, name := range append(testlog.Names("logs/forms/*"), "logs/lab/v1.17.log", "logs/lab/v1.34.log") {
		pool = append(pool, slices.DeleteFunc(testlog.Lines(name), func(line string) bool {
			return strings.Contains(name, "lab") && strings.HasPrefix(line, "I1225") && !strings.Contains(line, "Trace[") || strings.TrimSpace(line) == ""
		})...)
	}
	for seed := range uint64(200) {
		random, want := rand.New(rand.NewPCG(seed, 0)), map[string]int{}
		var lines []string
		for range 20 {
			from := random.IntN(len(pool) - 5)
			for _, line := range pool[from : from+1+random.IntN(5)] {
				if random.IntN(10) == 0 {
					line = line[:len(line)/2] + "~"
				}
				lines = append(lines, line)
				want[string([]rune(line))]++
			}
		}
		got := map[string]int{}
		for _, ev := range parse(lines...) {
			for line := range strings.SplitSeq(ev.Raw, "\n") {
				got[line]++
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}
