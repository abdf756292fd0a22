package endtoend

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

// The command reads configs with code of its own. Each case here is sound but for
// how it is written, so check must pass it just when the plugin starts in a real host.
func TestCheckReadsConfigsAsFluentBitDoes(t *testing.T) {
	const (
		classic = "[OUTPUT]\n    Name klogtrace\n    Match *\n    Retry_Limit off\n    state_dir state\n"
		yaml    = "pipeline:\n  outputs:\n    - name: klogtrace\n      match: '*'\n      retry_limit: off\n      state_dir: state\n"
	)
	cases := map[string]struct {
		starts bool
		files  []string // names and texts; the first is the main file
	}{
		"CRLF":                      {true, []string{"a.conf", strings.ReplaceAll(classic+"    keep_raw on\n", "\n", "\r\n")}},
		"no last newline":           {true, []string{"a.conf", classic + "    keep_raw on"}},
		"double indent":             {true, []string{"a.conf", classic + "        keep_raw on\n"}},
		"late variable":             {true, []string{"a.conf", classic + "    keep_raw ${A}\n@SET A=on\n"}},
		"bad variable":              {false, []string{"a.conf", classic + "    keep_raw ${A}\n@SET A=maybe\n"}},
		"byte order mark":           {false, []string{"a.conf", "\uFEFF" + classic}},
		"less indent":               {false, []string{"a.conf", classic + "  keep_raw on\n"}},
		"short blank line":          {false, []string{"a.conf", classic + "  \n    keep_raw on\n"}},
		"tab after the key":         {false, []string{"a.conf", classic + "    keep_raw\ton\n"}},
		"quotes":                    {false, []string{"a.conf", classic + "    keep_raw \"on\"\n"}},
		"comment in a value":        {false, []string{"a.conf", classic + "    keep_raw on # yes\n"}},
		"parser":                    {false, []string{"a.conf", classic + "[PARSER]\n    Name a\n    Format json\n"}},
		"plugins":                   {false, []string{"a.conf", classic + "[PLUGINS]\n    Path " + host.Plugin + "\n"}},
		"nested include":            {true, []string{"etc/a.conf", "@INCLUDE d/*.conf\n", "etc/d/b.conf", "@INCLUDE c.conf\n", "etc/c.conf", classic}},
		"include beside":            {false, []string{"etc/a.conf", "@INCLUDE d/b.conf\n", "etc/d/b.conf", "@INCLUDE c.conf\n", "etc/d/c.conf", classic}},
		"pattern without file":      {false, []string{"a.conf", classic + "@INCLUDE none/*.conf\n"}},
		"include twice":             {false, []string{"a.conf", classic + "@INCLUDE b.conf\n@INCLUDE b.conf\n", "b.conf", "# b\n"}},
		"YAML":                      {true, []string{"a.yaml", "env: {A: on}\n" + yaml + "      keep_raw: \"${A}\" # yes\n"}},
		"YAML camel case":           {false, []string{"a.yaml", yaml + "      keepRaw: maybe\n"}},
		"YAML include beside":       {true, []string{"etc/a.yaml", "includes: [d/b.yaml]\n", "etc/d/b.yaml", "includes: [c.yaml]\n", "etc/d/c.yaml", yaml}},
		"YAML pattern":              {true, []string{"a.yaml", "includes: [d/*.yaml]\n", "d/b.yaml", yaml, "d/.hidden.yaml", "a: b: c\n"}},
		"YAML pattern without file": {true, []string{"a.yaml", "includes: [d/*.yaml]\n" + yaml}},
		"YAML alias":                {false, []string{"a.yaml", "env: {A: &a on}\n" + yaml + "      keep_raw: *a\n"}},
	}
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				for i := 0; i < len(c.files); i += 2 {
					testlog.AppendFile(t, filepath.Join(dir, c.files[i]), c.files[i+1])
				}
				check, run := exec.Command(host.Command, "check", c.files[0]), exec.Command(string(binary), "-e", host.Plugin, "-i", "dummy", "-c", c.files[0])
				check.Dir = dir
				run.Dir = dir
				findings, err := check.Output()
				testlog.Expect(t, "check passes:\n"+string(findings), err == nil, c.starts)
				agent := fluentbit.Agent{Process: process.Start(t, run)}
				agent.Await("the start or the end", func() bool { return agent.Starts() > 0 || agent.Ended() })
				testlog.Expect(t, "it starts", agent.Starts() > 0, c.starts)
			})
		}
	})
}
