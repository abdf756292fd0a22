package syntax

import (
	"strings"
	"time"
)

// A Shape is the part that a line plays in a trace block.
type Shape uint8

// The shapes.
const (
	NotTrace  Shape = iota
	TraceHead       // Trace[7]: "Get" url:/api (30-Mar-2026 17:57:44.622) (total time: 1100ms):
	TraceStep       // Trace[7]:  ---"Txn call completed" 1101ms (17:57:45.722)]
	TraceSpan       // Trace[7]: ["Create etcd3" key:/pods/a 726ms (17:56:14.292)
	OldStep         // Trace[7]: [700.8125ms] [700ms] About to write a response
	TraceEnd        // Trace[7]: [1.100588294s] [1.100588294s] END
)

// TraceMarker starts each line of a block.
const TraceMarker = "Trace["

// CutTraceMarker splits a line of a block into its number and its text, which
// keeps its indentation.
func CutTraceMarker(s string) (number, text string, kind Shape) {
	rest, ok := strings.CutPrefix(s, TraceMarker)
	if !ok {
		return "", s, NotTrace
	}
	digits := 0
	for digits < len(rest) && digits < 20 && IsDigit(rest[digits]) {
		digits++
	}
	text, ok = strings.CutPrefix(rest[digits:], "]: ")
	if digits == 0 || !ok {
		return "", s, NotTrace
	}
	kind = shapeOf(SkipPadding(text))
	if kind == NotTrace {
		return "", s, NotTrace
	}
	return rest[:digits], text, kind
}

func shapeOf(item string) Shape {
	switch {
	case strings.HasPrefix(item, `"`):
		return TraceHead
	case strings.HasPrefix(item, `---"`):
		return TraceStep
	case strings.HasPrefix(item, `["`):
		return TraceSpan
	case len(item) < 2 || item[0] != '[' || !IsDigit(item[1]) && item[1] != '-':
		return NotTrace
	case strings.HasSuffix(TrimEnd(item), "] END") && strings.Count(item, "]") == 2:
		return TraceEnd
	}
	return OldStep
}

// The functions below read times from the right, because the values before
// them are chosen by clients and printed without escaping.

const (
	totalMarker   = ") (total time: "
	startedMarker = "(started: "
)

// CutHeadTimes splits `"Get" url:/api (START) (total time: TOTAL):`.
// Before Kubernetes 1.19, START follows "started: ".
func CutHeadTimes(s string) (front, start, total string, old, ok bool) {
	s, ok = strings.CutSuffix(TrimEnd(s), "):")
	open := strings.LastIndexByte(s, '(')
	if !ok || open < 2 || !strings.HasPrefix(s[open-2:], totalMarker) {
		return "", "", "", false, false
	}
	s, total = s[:open-2], s[open-2+len(totalMarker):]
	open = strings.LastIndexByte(s, '(')
	if open < 0 {
		return "", "", "", false, false
	}
	start, old = strings.CutPrefix(s[open:], startedMarker)
	if !old {
		start = start[1:]
	}
	return strings.TrimSuffix(s[:open], " "), start, total, old, true
}

// CutClock splits `"Txn call completed" 1101ms (17:57:45.722)]]` before the
// clock, and counts the spans that the line closes.
func CutClock(s string) (front string, clock time.Duration, closes int, ok bool) {
	const clockLen = len("ms (17:57:45.722)")
	s = TrimEnd(s)
	for ; s != "" && s[len(s)-1] == ']'; closes++ {
		s = s[:len(s)-1]
	}
	at := len(s) - clockLen
	if at < 0 || s[at:at+4] != "ms (" || s[len(s)-1] != ')' {
		return "", 0, 0, false
	}
	clock, ok = ParseClock(s[at+4 : len(s)-1])
	return s[:at], clock, closes, ok
}

// CutOldTimes splits "[700.8125ms] [700ms] About to write a response".
func CutOldTimes(s string) (cumulative, own time.Duration, text string, ok bool) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(SkipPadding(s), "["), "] [")
	second, text, closed := strings.Cut(rest, "]")
	cumulative, err := time.ParseDuration(first)
	if err != nil || !closed {
		return 0, 0, "", false
	}
	own = cumulative
	if second != first {
		own, err = time.ParseDuration(second)
	}
	return cumulative, own, TrimEnd(strings.TrimPrefix(text, " ")), err == nil
}
