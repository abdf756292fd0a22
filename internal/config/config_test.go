package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestBadValuesNameTheOptionAndWhatItTakes(t *testing.T) {
	for _, c := range [][3]string{
		{"sink", "kafka", "one of stdout, file, loki"}, {"timeout", "10", "with its unit"}, {"trace_timeout", "0s", "above zero"},
		{"keep_raw", "maybe", "one of on, off"}, {"split_flattened", "x", "auto, on or off"}, {"timezone", "Mars/Olympus", "Europe/Berlin"},
		{"year", "26", "1970 to 2261"}, {"kinds", "trace,tarce", `no kind "tarce"`}, {"min_level", "debug", "info, warning"},
		{"text_key", "$a[b]", "record accessor"}, {"source_keys", ",", "at least one"}, {"url", "loki:3100", "with its scheme"},
		{"url", "http://a:99999", "port"}, {"labels", "a.b=c", "no name for Loki"}, {"labels", "__a=c", "no name for Loki"}, {"labels", "$kind,kind=x", "twice"},
		{"labels", "job", "name=value"}, {"structured_metadata", "_=$kind", "no name for Loki"}, {"tenant_id", "a/b", "150 letters"},
		{"index", "Logs", "lower-case"}, {"compress", "zstd", "gzip, none"}, {"header", "novalue", "X-Team infra"}, {"header", "A b\rC: d", "control"},
		{"url", "http://a:0", "port"}, {"late_after", "1h", "at most 50m"}, {"queue_limit", "1.5G", "whole number"}, {"stream_rate", "3x", "K, M or G"},
		{"metrics_listen", "2021", "host:port"}, {"bearer_token", "a\nb", "line breaks"},
	} {
		_, err := Load(testlog.Lookup(c[0], c[1]))
		testlog.ExpectContains(t, fmt.Sprint(err), "option "+c[0]+":", c[2])
	}
	for options, want := range map[string]string{
		"http_passwd p": "http_user", "cert_file c": "key_file", "key_file k": "cert_file", "http_user u bearer_token t": "bearer_token",
		"http_user u aws_auth on": "aws_auth", "aws_access_key_id a": "aws_secret_access_key", "aws_secret_access_key s": "aws_access_key_id",
		"password p": "username", "sink forward username u": "shared_key",
	} {
		_, err := Load(testlog.Lookup(strings.Fields(options)...))
		testlog.ExpectContains(t, fmt.Sprint(err), "option "+want+":")
	}
}

func TestHeaderLists(t *testing.T) {
	for value, want := range map[string]string{
		"x-a 1, X-B: two words": "map[X-A:[1] X-B:[two words]]", "A 1, 2\nA 3\n": "map[A:[1, 2 3]]", "Accept a/b,c/d": "map[Accept:[a/b,c/d]]",
	} {
		c, err := Load(testlog.Lookup("header", value))
		testlog.Must(t, err)
		testlog.Expect(t, value, fmt.Sprint(c.Header), want)
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	for _, options := range [][]string{
		{"http_user", "u", "http_passwd", "SECRET"}, {"bearer_token", "SECRET"}, {"http_api_key", "SECRET"}, {"header", "X-Key SECRET"},
		{"aws_secret_access_key", "SECRET", "aws_access_key_id", "a", "aws_session_token", "SECRET"},
		{"url", "https://SECRET:SECRET@host/path?SECRET"}, {"url", "https://u:SECRET@ho st"}, {"url", "https://host/SECRET/push"}, {"header", "SECRET"}, {"bearer_token", "SECRET\x01"},
	} {
		c, err := Load(testlog.Lookup(append(options, "sink", "elasticsearch")...))
		if shown := fmt.Sprint(c, err); strings.Contains(shown, "SECRET") || !strings.Contains(shown, options[0]) {
			t.Errorf("%q shows as %s", options, shown)
		}
	}
}

var update = flag.Bool("update", false, "rewrite docs/options.md")

func TestReferenceIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is made by `make docs` from internal/config/options.go. -->\n"
	path := testlog.Root("docs", "options.md")
	page, err := os.ReadFile(path)
	testlog.Must(t, err)
	want, _, _ := strings.Cut(string(page), marker)
	want += marker
	var group Group
	for _, o := range Options {
		if o.Group != group {
			group = o.Group
			want += fmt.Sprintf("\n## %s\n\n| Option | Default | Meaning |\n|---|---|---|\n", group)
		}
		value, help := "", o.Help+"."
		if o.Default != "" {
			value = "`" + strings.ReplaceAll(o.Default, ",", "`, `") + "`"
		}
		if o.Sinks != nil {
			help += " For `" + strings.Join(o.Sinks, "`, `") + "`."
		}
		want += fmt.Sprintf("| `%s` | %s | %s |\n", o.Name, value, help)
	}
	if *update {
		testlog.Must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Error("docs/options.md is out of date; run make docs")
	}
}
