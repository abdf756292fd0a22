//go:build integration

package input

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestAnyNumberOfCoresGivesTheSameOutput(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var logs [][]string
	for _, name := range []string{"audit", "apiserver", "etcd1"} {
		logs = append(logs, strings.Split(incidentLog(name), "\n"))
	}
	for _, name := range slices.Concat(testlog.Names("logs/*/*.log"), testlog.Names("cases/*.log")) {
		logs = append(logs, testlog.Lines(name))
	}
	logs = append(logs, strings.Split(string(readContent(t, cp2).lines), "\n"))
	logs[0] = append(logs[0], strings.Split(strings.ReplaceAll(incidentLog("audit"), `,"stageTimestamp"`, `,"requestObject":{"a":[1]},"stageTimestamp"`), "\n")...)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		var files members
		for _, name := range []string{"a.log.1", "a.log", "b.log"} {
			lines := testlog.NewGenerator(seed, false).Lines(1 + random.IntN(300))
			for range 12 {
				log := logs[min(random.IntN(len(logs)), random.IntN(len(logs)))]
				start := random.IntN(len(log))
				lines = append(lines, log[start:min(len(log), start+random.IntN(300))]...)
			}
			files = append(files, name, testlog.Join(lines))
		}
		req := Request{Files: []string{files.folder(t)}, ForReport: seed%2 == 0}
		var want *outcome
		for _, cores := range []int{1, 2, 5} {
			runtime.GOMAXPROCS(cores)
			got := new(outcome).read(t.Context(), t, req, "keep_raw", []string{"on", "off", "off"}[seed%3], "year", "2026")
			if cores == 1 {
				want = got
			}
			if events := strings.Count(string(got.lines), "\n"); events <= 4*groupEntries {
				t.Fatalf("seed %d gives %d events, too few for several groups", seed, events)
			}
			expectText(t, fmt.Sprintf("seed %d on %d cores", seed, cores), string(got.lines)+got.said, string(want.lines)+want.said)
		}
	}
}
