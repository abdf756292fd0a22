package main

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const redactAll = "--redact=users,ips,secret_names"

func samplePaths(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		for _, name := range testlog.Names(pattern) {
			paths = append(paths, testlog.Path(name))
		}
	}
	return paths
}

func outputOf(t *testing.T, files []string, args ...string) string {
	t.Helper()
	r := run(slices.Concat(args, files)...)
	testlog.Expect(t, "exit code; stderr is "+r.stderr, r.code, 0)
	return r.stdout
}

// causesOf lists the start, cause and certainty of each incident in a report.
func causesOf(t *testing.T, files []string, flags ...string) string {
	t.Helper()
	var report struct {
		Incidents []struct{ Start, Cause, Certainty string }
	}
	testlog.Must(t, json.Unmarshal([]byte(outputOf(t, files, append([]string{"report", "--json"}, flags...)...)), &report))
	var causes []string
	for _, incident := range report.Incidents {
		causes = append(causes, incident.Start+" "+incident.Cause+" "+incident.Certainty)
	}
	return strings.Join(causes, "\n")
}

// ofKubernetes matches the names that every cluster has, and those that are also plain words of a log.
var ofKubernetes = regexp.MustCompile(`^(kube|system:|apiserver-|default$|first$|.?$)`)

// withoutCode matches the page's own script and style, but not its data.
var withoutCode = regexp.MustCompile(`(?s)<script>.*?</script>|<style>.*?</style>`)

func TestRedactedEventsKeepTheirStandIns(t *testing.T) {
	once := outputOf(t, samplePaths("logs/incidents/v1.33-v2/a*.log.gz"), "parse", "--keep-raw", redactAll)
	twice := outputOf(t, []string{testlog.WriteFile(t, "events.jsonl", once)}, "parse", redactAll)
	testlog.ExpectSame(t, testlog.Events(t, twice), testlog.Events(t, once))
}

func TestRedactionLeavesOutBodies(t *testing.T) {
	record := `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","verb":"create",` +
		`"requestObject":{"data":{"key":"c2VjcmV0"}},"stageTimestamp":"2026-01-01T00:00:00.000001Z"}`
	files := []string{testlog.WriteFile(t, "audit.log", record)}
	testlog.ExpectContains(t, outputOf(t, files, "parse", "--keep-raw"), "c2VjcmV0")
	testlog.ExpectContains(t, outputOf(t, files, "parse", "--keep-raw", "--redact=users"), `\"requestObject\":null`)
}

func TestAttributesAreOnEveryEventAndAreReadBack(t *testing.T) {
	output := outputOf(t, []string{clusterB}, "parse", "--attributes=cluster=prod", "--attributes=env=eu")
	testlog.Expect(t, "events with them", strings.Count(output, `"attributes":{"cluster":"prod","env":"eu"}`), strings.Count(output, "\n"))
	testlog.ExpectContains(t, output, `"kind":"stall"`)
	saved := []string{testlog.WriteFile(t, "events.jsonl", output)}
	testlog.ExpectSame(t, testlog.Events(t, outputOf(t, saved, "parse")), testlog.Events(t, output))
	testlog.ExpectContains(t, outputOf(t, saved, "parse", "--attributes=env=us"), `"attributes":{"env":"us","cluster":"prod"}`)
}

func TestMistakesInShapingOptions(t *testing.T) {
	for flag, want := range map[string]string{
		"--drop-keys=id": "cannot be dropped", "--drop-keys=$time": "cannot be dropped", "--drop-keys=pid,kind": "cannot be dropped",
		"--drop-keys=request.url": "no event has", "--attributes=a.b=c": "must be a letter", "--attributes=a=": "has no value",
		"--attributes=a=1,a=2": "twice", "--redact=names": "secret_names",
	} {
		run("parse", flag, clusterB).expect(t, 2, want)
	}
}

// addAccessors adds that of each key in a JSON value, but for those that the log chooses.
func addAccessors(accessors map[string]bool, path string, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			addAccessors(accessors, path, element)
		}
	case map[string]any:
		for key, member := range value {
			inner := path + "['" + key + "']"
			if path == "" {
				inner = "$" + key
			}
			accessors[inner] = true
			if key != "fields" && key != "latency_ms" {
				addAccessors(accessors, inner, member)
			}
		}
	}
}

func accessorsOf(t *testing.T, output string) map[string]bool {
	t.Helper()
	accessors := make(map[string]bool)
	for line := range strings.Lines(output) {
		var object any
		testlog.Must(t, json.Unmarshal([]byte(line), &object))
		addAccessors(accessors, "", object)
	}
	return accessors
}

// variedEvents returns a few events of each kind and cause.
func variedEvents(t *testing.T) string {
	t.Helper()
	var kept strings.Builder
	seen := make(map[string]int)
	for line := range strings.Lines(outputOf(t, samplePaths("logs/incidents/v1.33-v2/*.log.gz", "cases/*.log"), "parse")) {
		ev := testlog.Events(t, line)[0]
		variety := ev.Get("kind") + ev.Get("cause.class") + ev.Get("problem")
		if seen[variety]++; seen[variety] <= 2 {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestAReportLacksDroppedKeys(t *testing.T) {
	const component = "kube-scheduler\""
	files := []string{clusterB}
	with := strings.Count(outputOf(t, files, "report", "--json"), component)
	without := strings.Count(outputOf(t, files, "report", "--json", "--drop-keys=$request['component']"), component)
	testlog.Expect(t, "fewer mentions", without < with, true)
}

var presetOption = regexp.MustCompile(`(?m)^ +(audit_keep|exclude_kinds|drop_keys):? +(.*)$`)

func leanFlags(config string) (flags []string) {
	for _, option := range presetOption.FindAllStringSubmatch(testlog.ReadRoot(config), -1) {
		flags = append(flags, "--"+flagName(option[1])+"="+option[2])
	}
	return flags
}

func TestLeanPreset(t *testing.T) {
	flags := leanFlags("conf/lean.conf")
	testlog.Expect(t, "lean.yaml", strings.Join(leanFlags("conf/lean.yaml"), " "), strings.Join(flags, " "))
	t.Chdir(testlog.Path("")) // the path is the tag, and so part of the size
	for _, pattern := range []string{"logs/cluster/*.log", "logs/incidents/v1.33-v2/apiserver.log.gz", "logs/incidents/v1.33-v2/audit.log.gz"} {
		files, err := filepath.Glob(pattern)
		testlog.Must(t, err)
		whole := outputOf(t, files, "parse")
		lean := outputOf(t, files, append([]string{"parse"}, flags...)...)
		t.Logf("%s: %d events of %d bytes become %d of %d", pattern, strings.Count(whole, "\n"), len(whole), strings.Count(lean, "\n"), len(lean))
		testlog.Expect(t, "it is smaller", len(lean) < len(whole), true)
		for _, kind := range []string{`"kind":"trace"`, `"kind":"stall"`, `"level":"error"`} {
			testlog.Expect(t, kind, strings.Count(lean, kind), strings.Count(whole, kind))
		}
	}
}
