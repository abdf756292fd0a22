package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/event/schema"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// eventKeys returns the dotted path of every value in the events of the samples.
func eventKeys(t *testing.T) map[string]bool {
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
	for _, name := range slices.Concat(testlog.Names("logs/*/*.log"), testlog.Names("logs/incidents/v1.33-v2/*.log.gz"), testlog.Names("cases/*.log")) {
		for _, ev := range run("parse", "--attributes", "cluster=prod", testlog.Path(name)).expect(t, 0) {
			add("", map[string]any(ev))
		}
	}
	return keys
}

func TestEveryEventKeyIsDocumentedAndMapped(t *testing.T) {
	var mappings testlog.Event
	testlog.Must(t, json.Unmarshal([]byte(schema.Mappings), &mappings))
	page := testlog.ReadRoot("docs/events.md")
	// What lies below these two is named by the log or by the user.
	freeKeys := regexp.MustCompile(`(fields|attributes)\..*`)
	for key := range eventKeys(t) {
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
	keys := eventKeys(t)
	for _, file := range []string{"conf/monitoring/dashboard.json", "docs/sinks.md"} {
		stages := regexp.MustCompile(`\| json (\w+=[^|\[]*)`).FindAllString(strings.ReplaceAll(testlog.ReadRoot(file), `\"`, `"`), -1)
		testlog.Expect(t, file+" has LogQL", len(stages) > 0, true)
		for _, use := range regexp.MustCompile(`="([^"]*)"`).FindAllStringSubmatch(strings.Join(stages, " "), -1) {
			testlog.Expect(t, file+": "+use[1]+" exists", keys[use[1]], true)
		}
	}
}
