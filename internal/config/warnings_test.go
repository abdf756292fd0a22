package config

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestWarnings(t *testing.T) {
	for options, want := range map[string]string{
		"": "", "min_level info": "", "kinds trace,stall": "", "exclude_kinds log": "", "min_duration 1h": "", "sink otlp labels $kinds": "",
		"labels a=b,$time,$server,$cause['class'],$request['user'],$trouble['reason']":                         "",
		"labels $fields['x'],$kubernetes['labels']['app'],$record['y'],$attributes['z'],$trace['fields']['k']": "",

		"labels $kinds":                         `labels takes kinds from the key "kinds"`,
		"labels c=$cause['clas']":               `labels takes c from the key "cause.clas"`,
		"labels $kind['x']":                     `"kind.x"`,
		"labels $pairs":                         `"pairs"`,
		"labels $request['fields']":             `"request.fields"`,
		"structured_metadata $request['audit']": `structured_metadata takes audit`,
		"min_level warning":                     "min_level warning drops every trace",
		"kinds stall":                           "kinds drops every trace",
		"exclude_kinds log,trace":               "exclude_kinds drops every trace",
	} {
		c, err := Load(testlog.Lookup(strings.Fields("sink loki " + options)...))
		testlog.Must(t, err)
		testlog.Expect(t, options, len(c.Warnings()), min(len(want), 1))
		testlog.ExpectContains(t, strings.Join(c.Warnings(), "\n"), want)
	}
}
