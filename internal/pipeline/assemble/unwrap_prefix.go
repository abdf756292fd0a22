package assemble

import (
	"hash/fnv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// A prefix is what stands before a line's klog header or trace marker.
type prefix struct {
	text   string
	origin string    // the pod or process that a known prefix names
	time   time.Time // the runtime's, from a known prefix
	loose  string    // the part in no known form, which only a marker after it reveals
	writer uint64    // writerOf(loose)
	// doubtful says that, with nothing after it, it may be all that the line has to say.
	doubtful bool
}

// cutKnown takes off the prefixes that can be told on any line:
//
//	[pod/api-a/apiserver] 2026-05-12T07:00:01.000000001Z text
//	Apr  7 14:30:41 edge-1 k3s[4410]: text
//	2026-04-07T14:30:41+0200 edge-1 k3s[4410]: text
func (p *prefix) cutKnown(line string) string {
	rest := line
	if strings.HasPrefix(rest, "[pod/") {
		if pod, after, ok := strings.Cut(rest, "]"); ok {
			p.origin = pod
			rest = strings.TrimPrefix(after, " ")
			p.doubtful = !syntax.IsKey(pod[1:]) || strings.Count(pod, "/") != 2
		}
	}
	stamp, afterStamp, _ := strings.Cut(rest, " ")
	if t, ok := syntax.ParseTimestamp(stamp); ok {
		p.time = t
		rest = afterStamp
		// Without a pid, "host name:" could as well be the start of the text.
		if process, after := cutProcess(rest); strings.HasSuffix(process, "]:") && !strings.Contains(process, syntax.TraceMarker) {
			p.origin = process
			p.doubtful = p.doubtful || !hasPID(process)
			rest = after
		}
	} else if afterDate, ok := cutSyslogDate(rest); ok {
		// journalctl names the month in its user's language. Then only the pid shows that this is a prefix.
		if process, after := cutProcess(afterDate); process != "" && (syntax.MonthNamed(stamp) != 0 || hasPID(process)) {
			p.origin = process
			p.doubtful = p.doubtful || !hasPID(process)
			rest = after
		}
	}
	p.text = syntax.TrimEnd(line[:len(line)-len(rest)])
	return rest
}

// server returns the pod of "[pod/api-a/apiserver]", or the host of "edge-1 k3s[4410]:".
func (p *prefix) server() string {
	if p.origin == "" || p.doubtful && !strings.HasSuffix(p.origin, ":") {
		return ""
	}
	if pod, isPod := strings.CutPrefix(p.origin, "[pod/"); isPod {
		pod, _, _ = strings.Cut(pod, "/")
		return pod
	}
	host, _, _ := strings.Cut(p.origin, " ")
	return host
}

// cutSyslogDate cuts "Apr  7 14:30:41 ", with or without decimals.
func cutSyslogDate(s string) (string, bool) {
	const longestMonth = 24
	month, rest, _ := strings.Cut(s, " ")
	if month == "" || len(month) > longestMonth {
		return s, false
	}
	day, rest, _ := strings.Cut(syntax.SkipPadding(rest), " ")
	clock, rest, _ := strings.Cut(rest, " ")
	return rest, isTimeWord(day) && isTimeWord(clock) && strings.Count(clock, ":") == 2
}

// cutProcess cuts "edge-1 k3s[4410]: ".
func cutProcess(s string) (process, rest string) {
	host, rest, _ := strings.Cut(s, " ")
	name, rest, _ := strings.Cut(rest, " ")
	if host == "" || !syntax.IsKey(host) || !strings.HasSuffix(name, ":") {
		return "", s
	}
	return s[:len(host)+1+len(name)], rest
}

// hasPID reports whether what cutProcess cut ends just like "k3s[4410]:".
func hasPID(process string) bool {
	_, name, _ := strings.Cut(process, " ")
	name, pid, _ := strings.Cut(name, "[")
	return syntax.IsKey(name) && len(pid) > len("]:") && strings.TrimLeft(pid, "0123456789") == "]:"
}

// addLoose extends the prefix by n bytes of line, starting at from.
func (p *prefix) addLoose(line string, from, n int) {
	if n > 0 {
		p.text = strings.TrimSpace(line[:from+n])
		p.loose = line[from : from+n]
		p.writer = writerOf(p.loose)
	}
}

// findMarker returns where a klog header or trace marker starts after a prefix
// of unknown form, or 0. After a quote it would be somebody's quoted text.
func findMarker(s string) int {
	const longestPrefix = 256
	var probe scannedLine
	for i := 1; i < min(len(s), longestPrefix) && s[i-1] != '"'; i++ {
		if (s[i] == 'T' || syntax.IsSeverity(s[i])) && strings.IndexByte(" \t:]|", s[i-1]) >= 0 &&
			!strings.HasSuffix(s[:i], " \t") && probe.cutMarkers(s[i:]) {
			return i
		}
	}
	return 0
}

// writerOf hashes the words of a prefix that say who wrote the line, and not
// when. It returns 0 if there are none.
func writerOf(prefix string) uint64 {
	hash, named := fnv.New64a(), false
	for word := range strings.FieldsSeq(prefix) {
		if !isTimeWord(word) {
			_, _ = hash.Write([]byte(word))
			named = true
		}
	}
	if !named {
		return 0
	}
	return hash.Sum64()
}

// startsLike reports whether text starts with a prefix, at any time of day.
func startsLike(text, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if text[i] != prefix[i] && (!syntax.IsDigit(text[i]) || !syntax.IsDigit(prefix[i])) {
			return false
		}
	}
	return writerOf(text[:len(prefix)]) == writerOf(prefix)
}

func isTimeWord(word string) bool {
	return word != "" && strings.Trim(word, "0123456789:-./,+TZ[]") == "" || syntax.MonthNamed(word) != 0
}
