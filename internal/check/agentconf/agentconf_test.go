package agentconf

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// read takes names of files and their texts. The first is the main file.
func read(t *testing.T, files ...string) (*Config, error) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		testlog.AppendFile(t, files[i], files[i+1])
	}
	return Read(files[0], func(name string) (string, bool) {
		value, set := map[string]string{"FROM_ENV": "env", "BOTH": "env", "EMPTY": ""}[name]
		return value, set
	})
}

func outline(c *Config) string {
	var settings []string
	for _, section := range slices.Concat([]*Section{c.Service}, c.Inputs, c.Filters, c.Outputs) {
		for _, s := range section.Settings {
			settings = append(settings, fmt.Sprintf("%v %s=%s%s", s.Place, s.Key, s.Value, strings.Join(s.Unset, "?")))
		}
	}
	return strings.Join(settings, "; ")
}

func TestSettingsAndTheirPlaces(t *testing.T) {
	hostname, _ := os.Hostname()
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"classic": {
			[]string{"a.conf", "# top\n[Output]\n  Name  klogtrace \n\n  # inside\n  \n  Header A b # c\n[CUSTOM]\n  Name x"},
			"a.conf:3 name=klogtrace; a.conf:7 header=A b # c",
		},
		"CRLF and tabs": {[]string{"a", "[INPUT]\r\n\tName tail\r\n\r\n"}, "a:2 name=tail"},
		"includes are beside the main file": {
			[]string{"etc/a.conf", "@INCLUDE d/*.conf\n[SERVICE]\n Flush 1", "etc/d/b.conf", "@include c.conf", "etc/c.conf", "[SERVICE]\n    Grace 2"},
			"etc/c.conf:2 grace=2; etc/a.conf:3 flush=1",
		},
		"or first in the working directory": {
			[]string{"etc/a.conf", "@INCLUDE b.conf", "etc/b.conf", "[INPUT]\n Name far", "b.conf", "[INPUT]\n Name near"}, "b.conf:2 name=near",
		},
		"variables": {
			[]string{"a.conf", "[INPUT]\n a ${FROM_ENV}-${BOTH}\n b ${EMPTY}\n c ${EMPTY:-d}${NONE:-e}\n d <${NONE}>\n e ${HOSTNAME}\n@SET BOTH=set"},
			"a.conf:2 a=env-set; a.conf:3 b=; a.conf:4 c=de; a.conf:5 d=<>NONE; a.conf:6 e=" + hostname,
		},
		"YAML": {
			[]string{"a.YML", "\uFEFFenv: {BOTH: set}\r\nservice:\r\npipeline:\r\n  outputs:\r\n  - stateDir: ${BOTH}\r\n    Retry_Limit: off\r\n    kinds: [a, b]\r\n    processors: {logs: []}"},
			"a.YML:5 state_dir=set; a.YML:6 retry_limit=off; a.YML:7 kinds=a; a.YML:7 kinds=b; a.YML:8 processors=",
		},
		"YAML includes are beside the including file": {
			[]string{"a.yaml", "includes: [d/b.yaml]", "d/b.yaml", "includes: [c.yaml]", "d/c.yaml", "service: {flush: 1}"}, "d/c.yaml:1 flush=1",
		},
		"a pattern in YAML, which skips hidden files": {
			[]string{"etc/a.yaml", "includes: [d/*.yaml, none/*.yaml]", "etc/d/b.yaml", "service: {flush: 1}", "etc/d/.c.yaml", "service: {grace: 1}"}, "etc/d/b.yaml:1 flush=1",
		},
		"a list of variables": {
			[]string{"a.yaml", "env: [{name: A, value: a}, {name: B, uri: 'file:///b'}]\nservice:\n  x: ${A}${B}"}, "a.yaml:3 x=aB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := read(t, c.files...)
			testlog.Must(t, err)
			testlog.Expect(t, "settings", outline(config), c.want)
		})
	}
}

func TestUnreadableConfigsNameThePlaceAndNoValue(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.conf", "\uFEFF[INPUT]\n Name tail", "a.conf:1: the file starts with a byte order mark"},
		{"a.conf", "[INPUT\n", "a.conf:1: the name of the section lacks its ]"},
		{"a.conf", "[INPUT]\nName secret", "a.conf:2: indent this line"},
		{"a.conf", "pipeline:\n  inputs:", "end its name with .yaml"},
		{"a.conf", "[INPUT]\n    Name tail\n  Tag secret", "a.conf:3: this line is indented by"},
		{"a.conf", "[INPUT]\n  Name\tsecret", "a.conf:2: write a key, a space and a value"},
		{"a.conf", "  Name secret", "a.conf:1: this line is in no section"},
		{"a.conf", "[PARSER]\n  Name a", "a.conf:1: [PARSER] belongs in a file"},
		{"a.conf", "[PLUGINS]\n  Path secret.so", "a.conf:2: [PLUGINS] with Path works only"},
		{"a.conf", "\n@INCLUDE none.conf", "a.conf:2: open none.conf: no such file"},
		{"a.conf", "@INCLUDE none/*.conf", "a.conf:1: no file matches none/*.conf"},
		{"a.conf", "@INCLUDE ./a.conf", "a.conf:1: ./a.conf is included for the second time"},
		{"a.conf", "@INCLUDE .", "is a directory"},
		{"a.conf", strings.Repeat("#\n", maxFileSize), "a.conf is over 8 MiB"},
		{"a.yaml", "includes: [a.yaml]", "a.yaml:1: a.yaml is included for the second time"},
		{"a.yaml", "a: secret\n b: c", "a.yaml: yaml: line 2"},
		{"a.yaml", "a: &x secret\nb: *x", "a.yaml:2: Fluent Bit does not read YAML aliases"},
		{"a.yaml", "- secret", "a.yaml:1: keys with values are expected"},
		{"a.yaml", "env: [secret]", "a.yaml:1: a variable with a name"},
		{"a.yaml", "pipeline:\n  outputs:\n    name: secret", "a.yaml:3: a list is expected"},
		{"a.yaml", "pipeline:\n  output: []", "a.yaml:2: a pipeline has inputs, filters and outputs, but no output"},
	} {
		_, err := read(t, c.name, c.text)
		testlog.ExpectContains(t, fmt.Sprint(err), c.want)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("a value is in %q", err)
		}
	}
}
