package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/event/schema"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// keysOf returns the dotted path of every value in some events.
func keysOf(events []testlog.Event) map[string]bool {
	keys := make(map[string]bool)
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				add(path, element)
			}
		case map[string]any:
			for key, member := range value {
				add(strings.TrimPrefix(path+"."+key, "."), member)
			}
		default:
			keys[path] = true
		}
	}
	for _, ev := range events {
		add("", map[string]any(ev))
	}
	return keys
}

func eventsOfTheSamples(t *testing.T) (events []testlog.Event) {
	for _, name := range slices.Concat(testlog.Names("logs/*/*.log"), testlog.Names("logs/incidents/v1.33-v2/*.log.gz"), testlog.Names("cases/*.log")) {
		events = append(events, run("parse", "--attributes", "cluster=prod", testlog.Path(name)).expect(t, 0)...)
	}
	return events
}

// eventsOfIncidents follows a sample through a pipe, so that the command ends with it.
func eventsOfIncidents(t *testing.T) []testlog.Event {
	stdin, feed, err := os.Pipe()
	testlog.Must(t, err)
	go func() {
		_, _ = feed.WriteString(testlog.Read("exports/kubectl-logs.txt"))
		_ = feed.Close()
	}()
	var stdout, stderr strings.Builder
	code := (&console{stdin: stdin, stdout: &stdout, stderr: &stderr}).run([]string{"report", "--follow", "--json", "--attributes", "cluster=prod"})
	return testlog.Where(result{code, stdout.String(), stderr.String()}.expect(t, 0), "kind", "incident")
}

func TestEveryEventKeyIsDocumentedAndMapped(t *testing.T) {
	var mappings testlog.Event
	testlog.Must(t, json.Unmarshal([]byte(schema.Mappings), &mappings))
	page := testlog.ReadRoot("docs/events.md")
	// What lies below these two is named by the log or by the user.
	freeKeys := regexp.MustCompile(`(fields|attributes)\..*`)
	for key := range keysOf(eventsOfTheSamples(t)) {
		key = freeKeys.ReplaceAllString(key, "$1")
		testlog.ExpectContains(t, page, key[strings.LastIndexByte(key, '.')+1:]+"`")
		field := mappings.Get("properties." + strings.ReplaceAll(key, ".", ".properties.") + ".type")
		testlog.Expect(t, key+" is mapped", field != "", key != "time") // that is sent as @timestamp
	}
	for _, kind := range event.Kinds() {
		testlog.ExpectContains(t, page, "`"+kind+"`")
	}
}

func TestLogQLUsesOnlyKeysThatExist(t *testing.T) {
	keys := keysOf(append(eventsOfTheSamples(t), eventsOfIncidents(t)...))
	for _, file := range []string{"conf/monitoring/dashboard.json", "docs/sinks.md"} {
		stages := regexp.MustCompile(`\| json (\w+=[^|\[]*)`).FindAllString(strings.ReplaceAll(testlog.ReadRoot(file), `\"`, `"`), -1)
		testlog.Expect(t, file+" has LogQL", len(stages) > 0, true)
		for _, use := range regexp.MustCompile(`="([^"]*)"`).FindAllStringSubmatch(strings.Join(stages, " "), -1) {
			testlog.Expect(t, file+": "+use[1]+" exists", keys[use[1]], true)
		}
	}
}
