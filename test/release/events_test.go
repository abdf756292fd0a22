package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// releasedLogs are the samples that the release was run on, under test/testdata/logs.
var releasedLogs = strings.Fields(`cluster/v1.28-a-flattened cluster/v1.28-b cluster/v1.28-c-flattened
	forms/fragments forms/journald-zero-seconds forms/merged-streams forms/midnight-and-two-levels forms/other-programs
	forms/v1.13-url-in-name forms/values-and-look-alikes lab/v1.17 lab/v1.25 lab/v1.34 lab/v1.34-json lab/v1.34-v0 lab/v1.34-v4`)

// pinnedOn is the day of that run. An entry that shows no time has the time at which it is read.
const pinnedOn = "2026-12-26"

func releasedEvents(log string) string {
	return testlog.Read("../release/testdata/events/" + strings.ReplaceAll(log, "/", "-") + ".jsonl.gz")
}

func todaysEvents(t *testing.T, log string) string {
	return command(t, "parse", "logs/"+log+".log")
}

// without returns a JSON object without some paths. The rest keeps its bytes and order.
func without(object, prefix string, paths []string) string {
	var members []string
	for key, value := range rawjson.Members(object) {
		if slices.Contains(paths, prefix+key) {
			continue
		}
		if value[0] == '{' {
			value = without(value, prefix+key+".", paths)
		}
		members = append(members, string(rawjson.AppendString(nil, key))+":"+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// expectUnchanged compares one event with today's, which is "" if it is missing.
func expectUnchanged(t *testing.T, released, today string, used map[string]bool) {
	var decoded testlog.Event
	if today != "" {
		decoded = testlog.Events(t, today)[0]
	}
	ignored := slices.Concat(addedKeys, removedKeys)
	if strings.Contains(released, `{"time":"`+pinnedOn) {
		ignored = append(ignored, "time")
	}
	for _, c := range changes {
		if (today == "") != (c.keys == nil) || !c.applies(testlog.Events(t, released)[0], decoded) {
			continue
		}
		used[c.why] = true
		if today == "" {
			return
		}
		ignored = append(ignored, c.keys...)
	}
	testlog.Expect(t, "event", without(today, "", ignored), without(released, "", ignored))
}

func TestEventsOfTheSamples(t *testing.T) {
	used := make(map[string]bool)
	for _, log := range releasedLogs {
		t.Run(log, func(t *testing.T) {
			today := slices.Collect(strings.Lines(todaysEvents(t, log)))
			places := make(map[string]int)
			for i, line := range today {
				places[rawjson.Lookup(line, "id")] = i
			}
			previous := -1
			for released := range strings.Lines(releasedEvents(log)) {
				place, found := places[rawjson.Lookup(released, "id")]
				if !found {
					expectUnchanged(t, released, "", used)
					continue
				}
				expectUnchanged(t, released, today[place], used)
				if rawjson.Lookup(released, "stall") == "" {
					if place <= previous {
						t.Errorf("event %d comes after event %d: %s", place, previous, released)
					}
					previous = place
				}
			}
		})
	}
	for _, c := range changes {
		if !used[c.why] {
			t.Errorf("no event shows this change: %s", c.why)
		}
	}
}
