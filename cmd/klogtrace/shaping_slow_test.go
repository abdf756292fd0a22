//go:build integration

package main

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestNoPrivateValueIsInAnyOutput(t *testing.T) {
	for _, pattern := range []string{"logs/incidents/v1.33-v2/a*.log.gz", "logs/cluster/*.log", "logs/lab/v1.17.log", "logs/lab/v1.34-json.log"} {
		t.Run(pattern, func(t *testing.T) {
			files := samplePaths(pattern)
			private := testlog.PrivateValuesOf(t, testlog.Names(pattern)...)
			plain := outputOf(t, files, "parse", "--keep-raw")
			redacted := outputOf(t, files, "parse", "--keep-raw", redactAll)
			page := filepath.Join(t.TempDir(), "report.html")
			sent := filepath.Join(t.TempDir(), "sent.jsonl")
			outputOf(t, []string{testlog.WriteFile(t, "events.jsonl", plain)}, "send", "--sink=file", "--path", sent, redactAll)
			testlog.Expect(t, "values show without the option", len(private.In(plain)) > 0, true)
			for name, output := range map[string]string{
				"parse":     redacted,
				"read back": testlog.ReadFile(t, sent),
				"report":    outputOf(t, files, "report", "--html", page, redactAll),
				"JSON":      outputOf(t, files, "report", "--json", redactAll),
				"page":      withoutCode.ReplaceAllString(testlog.ReadFile(t, page), ""),
			} {
				testlog.Expect(t, "values in "+name, strings.Join(private.In(output), " "), "")
			}
			testlog.Expect(t, "ids are the same", testlog.Column(testlog.Events(t, redacted), "id") == testlog.Column(testlog.Events(t, plain), "id"), true)
			testlog.Expect(t, "causes", causesOf(t, files, redactAll), causesOf(t, files))
		})
	}
}

func TestAnyOtherKeyCanBeDropped(t *testing.T) {
	whole := variedEvents(t)
	files := []string{testlog.WriteFile(t, "events.jsonl", whole)}
	for _, key := range slices.Sorted(maps.Keys(accessorsOf(t, whole))) {
		if key == "$id" || key == "$time" || key == "$kind" {
			continue
		}
		t.Run(key, func(t *testing.T) {
			rest := outputOf(t, files, "parse", "--drop-keys", key)
			testlog.Expect(t, "the key is there", accessorsOf(t, rest)[key], false)
			readBack := outputOf(t, []string{testlog.WriteFile(t, "rest.jsonl", rest)}, "parse")
			testlog.Expect(t, "ids read back", testlog.Column(testlog.Events(t, readBack), "id"), testlog.Column(testlog.Events(t, rest), "id"))
			testlog.Expect(t, "events", strings.Count(rest, "\n"), strings.Count(whole, "\n"))
			outputOf(t, files, "report", "--drop-keys", key, "--html", filepath.Join(t.TempDir(), "report.html"))
		})
	}
}

func TestLeanEventsGiveTheSameCauses(t *testing.T) {
	for _, run := range []string{"v1.33-v2", "v1.34-v0"} {
		files := samplePaths("logs/incidents/" + run + "/*.log.gz")
		lean := outputOf(t, files, append([]string{"parse"}, leanFlags("conf/lean.conf")...)...)
		whole := causesOf(t, []string{testlog.WriteFile(t, "whole.jsonl", outputOf(t, files, "parse"))})
		testlog.ExpectContains(t, whole, "etcd")
		testlog.Expect(t, run, causesOf(t, []string{testlog.WriteFile(t, "lean.jsonl", lean)}), whole)
	}
}

func TestRedactAllLeavesNoNameInAnyOutput(t *testing.T) {
	files := samplePaths("logs/incidents/v1.29-v0/*.log.gz")
	names := testlog.PrivateValues{}
	for _, ev := range testlog.Events(t, outputOf(t, files, "parse", "--kinds=audit")) {
		for _, key := range []string{"namespace", "name", "component", "user", "client_ip"} {
			names[ev.Get("request."+key)] = true
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool { return ofKubernetes.MatchString(name) })
	testlog.ExpectBetween(t, "names", len(names), 10, 1000)
	page := filepath.Join(t.TempDir(), "report.html")
	for what, output := range map[string]string{
		"parse":  outputOf(t, files, "parse", "--redact=all"),
		"report": outputOf(t, files, "report", "--tables", "--html", page, "--redact=all"),
		"page":   withoutCode.ReplaceAllString(testlog.ReadFile(t, page), ""),
	} {
		testlog.Expect(t, "names in "+what, strings.Join(names.In(output), " "), "")
	}
}
