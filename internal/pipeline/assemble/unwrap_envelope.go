package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// unwrapRuntime takes the container runtime's envelope off text, if l still
// has one.
func unwrapRuntime(l *Line, text string) (inner Line, ok bool) {
	if l.Stream != "" || l.Unwrapped || text == "" || text[0] != '{' && !syntax.IsDigit(text[0]) {
		return inner, false
	}
	inner = *l
	if text[0] == '{' {
		ok = unwrapDocker(&inner, text)
	} else {
		ok = unwrapCRI(&inner, text)
	}
	inner.RuntimeTime = true
	if !syntax.PlausibleTime(inner.Time) {
		inner.Time = l.Time
		inner.RuntimeTime = l.RuntimeTime
	}
	return inner, ok
}

// unwrapCRI reads what containerd and CRI-O write; P marks a partial line.
//
//	2026-03-30T17:56:15.000000001Z stderr F text
func unwrapCRI(l *Line, text string) (ok bool) {
	stamp, rest, _ := strings.Cut(text, " ")
	stream, rest, _ := strings.Cut(rest, " ")
	flag, rest, _ := strings.Cut(rest, " ")
	l.Stream = streamName(stream)
	if l.Stream == "" || flag != "F" && flag != "P" {
		return false
	}
	l.Text = rest
	l.Partial = flag == "P"
	l.Time, ok = syntax.ParseTimestamp(stamp)
	return ok
}

// unwrapDocker reads Docker's json-file; a partial line has no newline.
//
//	{"log":"text\n","stream":"stderr","time":"2026-03-30T17:56:15.000000001Z"}
func unwrapDocker(l *Line, text string) bool {
	var hasText, hasTime bool
	for key, value := range rawjson.Members(text) {
		switch key {
		case "log":
			l.Text = rawjson.Text(value)
			hasText = rawjson.IsString(value)
		case "stream":
			l.Stream = streamName(rawjson.Text(value))
		case "time":
			l.Time, hasTime = syntax.ParseTimestamp(rawjson.Text(value))
		case "attrs":
		default:
			return false
		}
	}
	l.Partial = !strings.HasSuffix(l.Text, "\n")
	// A torn write leaves two objects on a line, of which only the first was read.
	return hasText && hasTime && l.Stream != "" && strings.Count(text, `"stream":`) == 1 &&
		strings.HasSuffix(syntax.TrimEnd(text), "}")
}

// streamName returns a constant, so that keeping it pins no line.
func streamName(s string) string {
	switch s {
	case "stdout":
		return "stdout"
	case "stderr":
		return "stderr"
	}
	return ""
}

// unwrapLogfmt looks inside the msg of a logfmt line for a marker, for a line
// of etcd or the audit log, or for the rest of an entry that was wrapped the
// same way. The pairs around it are the prefix.
//
//	level=info msg="Trace[8802]: [210.4ms] [210.4ms] END" subsys=klog
func (s *scannedLine) unwrapLogfmt(text string, owner *Entry) bool {
	at := strings.Index(text, `msg="`)
	if at < 0 || at > 0 && text[at-1] != ' ' {
		return false
	}
	if key, _, _ := strings.Cut(text, "="); !syntax.IsKey(key) {
		return false
	}
	inner, after, ok := syntax.CutQuoted(text[at+len("msg="):])
	if !ok {
		return false
	}
	inner = strings.TrimSuffix(inner, "\n")
	switch {
	case s.cutMarkers(inner):
	case owner != nil && owner.wrapped && owner.continuesWith(inner):
		s.text = inner
		s.owner = owner
	case strings.HasPrefix(inner, `{"level":`), auditjson.IsRecord(inner):
		s.text = inner
	default:
		return false
	}
	s.wrapped = true
	s.prefix.text = strings.TrimSpace(syntax.TrimEnd(s.raw[:len(s.raw)-len(text)+at]) + after)
	s.prefix.doubtful = s.prefix.doubtful || s.owner != nil && s.prefix.text != s.owner.prefix.text
	return true
}
