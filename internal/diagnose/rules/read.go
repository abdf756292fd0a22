package rules

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

const (
	maxFileBytes = 1 << 20
	// maxRules is for the signatures, and again for the silences. Every line of a log is held against each.
	maxRules = 200
)

// An Error is a mistake in a file of rules. Its Line is 0 if it is about the whole file.
type Error struct {
	File   string
	Line   int
	Reason string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Reason
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Reason)
}

// Load reads the file that the option rules names, and returns nil if it names none.
// Its error is a [config.Error], which wraps an [Error] if the file could be read.
func Load(path string) (*Rules, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readFile(path)
	if err != nil {
		return nil, &config.Error{Option: "rules", Err: err}
	}
	rules, err := Parse(path, string(text))
	if err != nil {
		return nil, &config.Error{Option: "rules", Err: err}
	}
	return rules, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

// Parse reads the text of a file. Its error is an [Error], for the first mistake that it meets.
func Parse(name, text string) (*Rules, error) {
	r := &reader{yamlFile: yamlFile{name: name}, rules: Rules{runbooks: map[cause.Name]string{}}}
	// Signatures come first wherever they stand, as the other two may name their causes.
	sections := r.mapping(r.document(text), "signatures", "silences", "runbooks")
	for _, item := range r.list(sections["signatures"]) {
		r.addSignature(item)
	}
	for _, item := range r.list(sections["silences"]) {
		r.addSilence(item)
	}
	for key, link := range r.pairs(sections["runbooks"]) {
		r.addRunbook(key, link)
	}
	if r.err != nil {
		return nil, r.err
	}
	for i := range r.rules.signatures {
		signature := &r.rules.signatures[i]
		signature.Severity = cmp.Or(signature.Severity, cause.Degraded)
	}
	return &r.rules, nil
}

type reader struct {
	yamlFile
	rules Rules
}

// ownName is fit for a label, and for a word of --fail-on.
var ownName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// reservedWords have a meaning of their own in --fail-on.
var reservedWords = []string{"incident", "unreadable", "notice", "degraded", "outage"}

func (r *reader) addSignature(item *yaml.Node) {
	keys := r.mapping(item, "cause", "match", "regexp", "role", "severity", "next")
	name := cause.Name(r.text(keys["cause"]))
	switch {
	case name == "":
		r.fail(item, "a signature needs a cause, which is a name of your own such as vault_sidecar")
	case !ownName.MatchString(string(name)):
		r.fail(keys["cause"], "%q is no name for a cause; use a lower-case letter, then up to 63 of these, digits and _", name)
	case cause.Lookup(name) != nil || slices.Contains(reservedWords, string(name)):
		r.fail(keys["cause"], "klogtrace has its own meaning for %s; choose another name", name)
	}
	pattern := r.linePattern(item, keys)
	pattern.cause = name
	r.rules.signatureLines = append(r.rules.signatureLines, pattern)
	r.define(item, Signature{Cause: name, Severity: oneOf(&r.yamlFile, keys["severity"], cause.Severities()), Next: r.text(keys["next"])})
}

// define adds a cause. Several signatures may share one, if they do not contradict each other.
func (r *reader) define(item *yaml.Node, signature Signature) {
	known := r.signatureOf(signature.Cause)
	if known == nil {
		r.rules.signatures = append(r.rules.signatures, signature)
		return
	}
	if differ(known.Severity, signature.Severity) || differ(known.Next, signature.Next) {
		r.fail(item, "an earlier signature gives %s another severity or next; give them once", signature.Cause)
	}
	known.Severity = cmp.Or(known.Severity, signature.Severity)
	known.Next = cmp.Or(known.Next, signature.Next)
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func (r *reader) signatureOf(name cause.Name) *Signature {
	if at := slices.IndexFunc(r.rules.signatures, func(s Signature) bool { return s.Cause == name }); at >= 0 {
		return &r.rules.signatures[at]
	}
	return nil
}

func (r *reader) addSilence(item *yaml.Node) {
	keys := r.mapping(item, "match", "regexp", "role", "cause", "subject")
	ofLines := keys["match"] != nil || keys["regexp"] != nil || keys["role"] != nil
	switch {
	case ofLines && keys["cause"] == nil && keys["subject"] == nil:
		r.rules.silencedLines = append(r.rules.silencedLines, r.linePattern(item, keys))
	case !ofLines && keys["cause"] != nil:
		r.rules.silencedCauses = append(r.rules.silencedCauses, silencedCause{r.knownCause(keys["cause"]), r.text(keys["subject"])})
	default:
		r.fail(item, "a silence has either match or regexp with an optional role, or cause with an optional subject")
	}
}

func (r *reader) addRunbook(key, value *yaml.Node) {
	name := r.knownCause(key)
	link := r.text(value)
	u, err := url.Parse(link)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsFunc(link, unicode.IsSpace) {
		r.fail(value, "a runbook is a URL that starts with http:// or https://, and has no spaces")
	} else if u.User != nil {
		r.fail(value, "a runbook's URL is shown in every alert, so take the user and password out of it")
	}
	r.rules.runbooks[name] = link
}

// knownCause refuses a misspelt name, since its rule would never apply.
func (r *reader) knownCause(node *yaml.Node) cause.Name {
	name := cause.Name(r.text(node))
	if cause.Lookup(name) == nil && r.signatureOf(name) == nil {
		var builtIn []cause.Name
		for _, c := range cause.All() {
			builtIn = append(builtIn, c.Name)
		}
		r.fail(node, "there is no cause %q; use that of a signature, or one of %s", name, join(builtIn))
	}
	return name
}

func (r *reader) linePattern(item *yaml.Node, keys map[string]*yaml.Node) (pattern linePattern) {
	switch match, expression := keys["match"], keys["regexp"]; {
	case (match == nil) == (expression == nil):
		r.fail(item, "give either match, with text that the line holds, or regexp")
	case match != nil:
		pattern.literal = r.text(match)
	default:
		var err error
		if pattern, err = compilePattern(r.text(expression)); err != nil {
			r.fail(expression, "%v", err)
		} else if pattern.regexp.MatchString("") {
			r.fail(expression, "this regexp matches even an empty line; make it ask for some text")
		}
	}
	pattern.role = oneOf(&r.yamlFile, keys["role"], observe.Roles())
	return pattern
}
