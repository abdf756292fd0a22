package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const example = `runbooks:
  etcd_disk: https://wiki.example.com/etcd-disk#slow
  vault_sidecar: https://wiki.example.com/vault
silences:
  - match: known and harmless
  - {regexp: '^probe \d+ failed', role: kubelet}
  - {cause: admission_webhook, subject: policy.example.com}
  - cause: slow_client
signatures:
  - cause: vault_sidecar
    match: ACME-4711
    role: apiserver
  - cause: vault_sidecar
    regexp: 'vault-\d+ is sealed'
    severity: outage
    next: >
      Restart the
      sidecar.
  - cause: disk
    match: 1.10
  - cause: disk
    match: диск
`

func parse(t testing.TB, text string) *Rules {
	t.Helper()
	rules, err := Parse("rules.yaml", text)
	testlog.Must(t, err)
	return rules
}

func TestLinesMatchByTextAndRole(t *testing.T) {
	rules := parse(t, example)
	for _, c := range []struct {
		text string
		role observe.Role
		want string
	}{
		{"error ACME-4711: no token", observe.APIServer, "vault_sidecar false"},
		{"error ACME-4711: no token", observe.Unknown, "vault_sidecar false"},
		{"error ACME-4711: no token", observe.Etcd, " false"},
		{"error acme-4711", observe.APIServer, " false"},
		{"vault-12 is sealed", observe.Scheduler, "vault_sidecar false"},
		{"vault-x is sealed", observe.Scheduler, " false"},
		{"driver 1.10, ACME-4711", observe.APIServer, "vault_sidecar false"},
		{"driver 1.1", observe.Etcd, " false"},
		{"диск \xff known and harmless", observe.Etcd, "disk true"},
		{"probe 3 failed", observe.Kubelet, " true"},
		{"probe 3 failed", observe.Unknown, " false"},
		{strings.Repeat("x", maxMatchedBytes) + "ACME-4711", observe.APIServer, " false"},
	} {
		signature, silenced := rules.Match(c.text, c.role)
		testlog.Expect(t, fmt.Sprintf("%.40q of %s", c.text, c.role), fmt.Sprintf("%s %t", signature, silenced), c.want)
	}
}

func TestCausesSilencesAndRunbooks(t *testing.T) {
	rules := parse(t, example)
	testlog.Expect(t, "signatures", fmt.Sprint(rules.Signatures()), "[{vault_sidecar outage Restart the sidecar.} {disk degraded }]")
	testlog.Expect(t, "that webhook is silenced", rules.Silences("admission_webhook", "policy.example.com"), true)
	testlog.Expect(t, "another webhook is silenced", rules.Silences("admission_webhook", "policy.example.com.evil"), false)
	testlog.Expect(t, "any slow client is silenced", rules.Silences("slow_client", "curl"), true)
	testlog.Expect(t, "etcd is silenced", rules.Silences("etcd", ""), false)
	testlog.Expect(t, "runbook", rules.Runbook("etcd_disk"), "https://wiki.example.com/etcd-disk#slow")
	testlog.Expect(t, "runbook of a signature", rules.Runbook("vault_sidecar"), "https://wiki.example.com/vault")
	testlog.Expect(t, "runbook of another cause", rules.Runbook("etcd"), "")
}

func TestNoRules(t *testing.T) {
	none, err := Load("")
	testlog.Must(t, err)
	for _, rules := range []*Rules{none, parse(t, ""), parse(t, "# later\n"), parse(t, "---\nsignatures:\nsilences: []\n---\n")} {
		signature, silenced := rules.Match("text", observe.Etcd)
		got := fmt.Sprintf("%q %t %t %v %t %q", signature, silenced, rules.MatchesLines(), rules.Signatures(), rules.Silences("etcd", ""), rules.Runbook("etcd"))
		testlog.Expect(t, "answers", got, `"" false false [] false ""`)
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(example)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := fmt.Sprint(parse(t, example).Signatures())
	for form, text := range map[string]string{
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"), "no last newline": strings.TrimSpace(example), "UTF-16": string(wide),
		"an alias": strings.Replace(strings.Replace(example, "cause: disk", "cause: &name disk", 1), "cause: disk", "cause: *name", 1),
	} {
		rules, err := Load(testlog.WriteFile(t, "rules.yaml", text))
		testlog.Must(t, err)
		testlog.Expect(t, form, fmt.Sprint(rules.Signatures()), want)
	}
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	const signature = "signatures:\n  - cause: mine\n"
	for text, want := range map[string]string{
		"- cause: mine":                                    ":1: keys with values",
		"\nsignature: []":                                  `:2: "signature" means nothing here; use one of signatures, silences, runbooks`,
		"silences: []\nsilences: []":                       `:2: "silences" is also on line 1`,
		"silences: []\n---\nrunbooks: {}":                  ":2: a second document",
		"signatures:\n  cause: mine":                       ":2: a list is expected",
		"signatures:\n  - ACME":                            ":2: keys with values",
		"signatures:\n  -\n":                               ":2: a signature needs a cause",
		"signatures:\n  - match: x":                        ":2: a signature needs a cause",
		"signatures:\n  - {cause: My Cause}":               `:2: "My Cause" is no name`,
		"signatures:\n  - {cause: etcd}":                   ":2: klogtrace has its own meaning for etcd",
		"signatures:\n  - {cause: outage}":                 ":2: klogtrace has its own meaning for outage",
		signature:                                          ":2: give either match",
		signature + "    match: a\n    regexp: b":          ":2: give either match",
		signature + "    mtach: a":                         `:3: "mtach" means nothing here`,
		signature + "    match: error: a":                  ":3: this is not YAML: mapping values",
		signature + "    match: #4711":                     ":3: the value is empty",
		signature + "    match: ' '":                       ":3: the value is empty",
		signature + "    match: [ACME]":                    ":3: text is expected",
		signature + "    match: !important text":           `:3: YAML takes "!important" for a tag`,
		signature + "    regexp: a(":                       ":3: error parsing regexp: missing closing )",
		signature + "    regexp: a|":                       ":3: this regexp matches even an empty line",
		signature + "    match: a\n    role: api":          `:4: "api" means nothing here; use one of apiserver, etcd`,
		signature + "    match: a\n    severity: critical": ":4: \"critical\" means nothing here; use one of notice, degraded, outage",
		"signatures:\n- {cause: a, match: a, next: A}\n- {cause: a, match: b, next: B}": ":3: an earlier signature gives a another",
		"silences:\n  - {cause: etcd, match: a}":                                        ":2: a silence has either",
		"silences:\n  - subject: a":                                                     ":2: a silence has either",
		"silences:\n  - role: etcd":                                                     ":2: give either match",
		"silences:\n  - cause: etcd_dsik":                                               `:2: there is no cause "etcd_dsik"`,
		"silences:\n  - cause: etcd\n    subject:":                                      ":3: the value is empty",
		"silences:\n" + strings.Repeat("- match: a\n", maxRules+1):                      ":202: a list has at most 200",
		"runbooks:\n  mine: https://wiki.example.com":                                   `:2: there is no cause "mine"`,
		"runbooks:\n  etcd: javascript:alert(1)":                                        ":2: a runbook is a URL",
		"runbooks:\n  etcd: https://u:p@wiki.example.com":                               ":2: a runbook's URL is shown",
		strings.Repeat("#", maxFileBytes+1):                                             ": the file is over 1 MiB",
	} {
		_, err := Load(testlog.WriteFile(t, "rules.yaml", text))
		testlog.ExpectError(t, fmt.Sprintf("%.80q", text), err, "option rules: ", "rules.yaml"+want)
	}
	if _, err := Load(filepath.Join(t.TempDir(), "none.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestTheLiteralOfARegexpHidesNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(count int, pieces ...string) (text string) {
		for range count {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 3000 {
		expression := some(5, "a", "ab", "B", "(", ")", "|", "?", "*", "+", "{0,2}", "(?i)", ".", "[ab]", "^", "\ufffd")
		pattern, err := compilePattern(expression)
		if err != nil {
			continue
		}
		for range 20 {
			text := some(5, "a", "b", "A", "B", "\xff")
			testlog.Expect(t, fmt.Sprintf("%q matches %q", expression, text), pattern.matches(text, observe.Etcd), pattern.regexp.MatchString(text))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := Parse("rules.yaml", text)
		if _, hasPlace := errors.AsType[*Error](err); (rules == nil) != hasPlace {
			t.Errorf("got the rules %v with the error %v", rules, err)
		}
	})
}

// BenchmarkMatch holds a line that no rule wants against ten texts and ten regexps.
func BenchmarkMatch(b *testing.B) {
	text := "signatures:\n"
	for i := range 10 {
		text += fmt.Sprintf("- {cause: mine, match: ACME-%d}\n- {cause: mine, regexp: '\\w+-%d is sealed'}\n", i, i)
	}
	rules := parse(b, text)
	line := `Failed calling webhook, failing open policy.example.com: failed to call webhook: Post "https://policy.shop.svc:443/validate?timeout=10s": EOF`
	for b.Loop() {
		rules.Match(line, observe.APIServer)
	}
}
