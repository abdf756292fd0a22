package rawjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// Where our escapes differ from the standard encoder's on purpose.
var respelt = regexp.MustCompile(`\\\\|\\[bf]|\\ufffd|[\x7f\x{80}-\x{9f}]`)

func FuzzStringAgainstStandard(f *testing.F) {
	for c := range 256 {
		for _, padding := range []int{0, 1, 3, 6, 11, 29} {
			f.Add(strings.Repeat("a", padding) + string([]byte{byte(c)}) + strings.Repeat("b", c%19))
		}
	}
	f.Add("é\u2028\u009b日本語 🚀\xe9\xff</script>")
	f.Fuzz(func(t *testing.T, s string) {
		var standard bytes.Buffer
		enc := json.NewEncoder(&standard)
		enc.SetEscapeHTML(false)
		testlog.Must(t, enc.Encode(s))
		want := respelt.ReplaceAllStringFunc(strings.TrimSuffix(standard.String(), "\n"), func(m string) string {
			if known, ok := map[string]string{`\\`: `\\`, `\b`: `\u0008`, `\f`: `\u000c`, `\ufffd`: "\ufffd"}[m]; ok {
				return known
			}
			return `\u00` + strconv.FormatInt(int64([]rune(m)[0]), 16)
		})
		got := string(AppendString(nil, s))
		testlog.Expect(t, "encoded", got, want)
		testlog.Expect(t, "encoded into spare room", string(AppendString(make([]byte, 1, len(s)+3), s)[1:]), want)
		testlog.Expect(t, "read back", Text(got), string([]rune(s)))
	})
}

func FuzzMillis(f *testing.F) {
	for _, n := range []int64{0, 1, -1, 1e3, 1e6, 598963421, -1276e6, 1774893486932134000, 1774893480e9, 1767225599999999999} {
		f.Add(n)
	}
	f.Fuzz(func(t *testing.T, nanos int64) {
		millis := AppendMillis(nil, time.Duration(nanos))
		back, err := time.ParseDuration(string(millis) + "ms")
		if err != nil || int64(back) != nanos || !json.Valid(millis) {
			t.Errorf("%d became %s", nanos, millis)
		}
	})
}

func FuzzMembersAgainstStandard(f *testing.F) {
	f.Add(`{ "a" : [1, {"b":"]}\\"}] ,"\u0063":null, "d":{},"e":-1.5e3}`)
	f.Add(`{"a":"`)
	f.Fuzz(func(t *testing.T, object string) {
		got := maps.Collect(Members(object))
		var want map[string]json.RawMessage
		if !strings.HasPrefix(object, "{") || object != strings.ToValidUTF8(object, "") || json.Unmarshal([]byte(object), &want) != nil {
			return
		}
		if !maps.EqualFunc(got, want, func(a string, b json.RawMessage) bool { return a == string(b) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestKeysAreUnique(t *testing.T) {
	var keys Keys
	var got []byte
	for _, key := range []string{"a", "\xff", "\ufffd", "\xfe", `"`, "a_2", "a", "a"} {
		got = keys.Append(got, key)
	}
	testlog.Expect(t, "keys", string(got), strings.ReplaceAll(`,"a":,"?":,"?_2":,"?_3":,"\"":,"a_2":,"a_3":,"a_4":`, "?", "\ufffd"))
}

func TestCutTextKeepsCharactersWhole(t *testing.T) {
	testlog.Expect(t, "cut", CutText("a🚀", 4)+CutText("é", 2)+CutText("abc", 2), "aéab")
}
