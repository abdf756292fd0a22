package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/parser"
)

func count(n int, noun string) string {
	if n == 1 && noun == "time" {
		return "once"
	}
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// percent keeps a digit or two of a small share, so that it does not read as none.
func percent(share float64) string {
	switch {
	case share == 0 || share >= 0.095:
		return fmt.Sprintf("%.0f%%", 100*share)
	case share >= 0.0001:
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return "<0.01%"
}

func ratio(part, whole int) float64 { return min(float64(part)/float64(max(whole, 1)), 1) }

// listSome gives n names and counts the rest. A single one that is left is named too.
func listSome(names []string, n int) string {
	if len(names) <= n+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:n], ", "), len(names)-n)
}

// withoutZeroUnits writes 1h0m0s as "1h", and 2m0s as "2m".
func withoutZeroUnits(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// shorten cuts the middle out of a long text, since an error ends with its root. It cuts no short word in two.
func shorten(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	const gap = " … "
	const longestWord = 12
	head, tail := string(runes[:width/3]), string(runes[len(runes)-width+width/3+utf8.RuneCountInString(gap):])
	if space := strings.LastIndexByte(head, ' '); space > 0 && len(head)-space < longestWord {
		head = head[:space]
	}
	if space := strings.IndexByte(tail, ' '); space >= 0 && space < longestWord {
		tail = tail[space+1:]
	}
	return head + gap + tail
}

// objectOf returns "namespace/name", or as much of that as a request has.
func objectOf(r *parser.Request) string {
	if r.Resource == "namespaces" {
		return r.Name
	}
	return strings.Trim(r.Namespace+"/"+r.Name, "/")
}

func serverName(name string) string { return cmp.Or(name, "(unnamed)") }

// onServer returns " on NAME", or "" for a log that names no server.
func onServer(name string) string {
	if name == "" {
		return ""
	}
	return " on " + name
}

// period returns words such as "from 2026-12-25 21:10:03 to 21:12:07 UTC".
func period(s diagnose.Span) string {
	start, end := s.Start.Format(time.DateTime), s.End.Format(time.DateTime)
	switch {
	case start == end:
		return "at " + start + " UTC"
	case s.Start.Format(time.DateOnly) == s.End.Format(time.DateOnly):
		end = s.End.Format(time.TimeOnly)
	}
	return "from " + start + " to " + end + " UTC"
}

func quote(e diagnose.Entry) string {
	const width = 220
	return strings.TrimSpace(e.Time.Format(time.TimeOnly)+" "+e.Server) + ": " + shorten(e.Text, width)
}
