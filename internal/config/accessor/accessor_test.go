package accessor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"log":                                "log",
		"$log":                               "log",
		"$kubernetes['host']":                "kubernetes|host",
		`$kubernetes["labels"]['a.io/b[0]']`: "kubernetes|labels|a.io/b[0]",
	} {
		path, err := Parse(text)
		testlog.Must(t, err)
		testlog.Expect(t, text, strings.Join(path, "|"), want)
	}
}

func TestParseNamesWhatItRefuses(t *testing.T) {
	for _, text := range []string{"", "$", "a['b']", "$['b']", "$a[", "$a[0]", "$a['b'", `$a['b"]`, "$a['b']c"} {
		_, err := Parse(text)
		testlog.ExpectContains(t, fmt.Sprint(err), fmt.Sprintf("%q is neither a key nor a record accessor", text))
	}
}
