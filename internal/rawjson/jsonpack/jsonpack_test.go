package jsonpack

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestEncodeJSON(t *testing.T) {
	b := NewBuffer()
	for value, want := range map[string]string{
		`{"b":1,"a":[null,true,false]}`: "82" + "a162" + "01" + "a161" + "93c0c3c2",
		`"\u00e9\n"`:                    "a3c3a90a",
		`-1`:                            "ff",
		`1.5`:                           "cb3ff8000000000000",
		`18446744073709551615`:          "cfffffffffffffffff",
		`1e999`:                         "cb7ff0000000000000",

		strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1): strings.Repeat("91", maxDepth) + "a25b5d",
	} {
		b.Reset()
		b.EncodeJSON(value)
		testlog.Expect(t, value, hex.EncodeToString(b.Bytes()), want)
	}
}
