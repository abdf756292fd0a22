package testlog

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A Form wraps one line, logged at a time, in one or more lines.
type Form func(line string, at time.Time) []string

// Forms are the envelopes and prefixes that a log may come in.
var Forms = map[string]Form{
	"plain":  func(line string, _ time.Time) []string { return []string{line} },
	"crlf":   func(line string, _ time.Time) []string { return []string{line + "\r"} },
	"spaced": func(line string, _ time.Time) []string { return []string{line, ""} },
	"cri":    inPieces(16<<10, cri),
	"docker": inPieces(16<<10, docker),
	// Pieces this short cut through every marker.
	"cri-partial":    inPieces(23, cri),
	"docker-partial": inPieces(61, docker),
	"journald":       prefixed(func(at time.Time) string { return at.Format(time.Stamp) + " edge-1 k3s[4410]: " }),
	"journald-iso":   prefixed(func(at time.Time) string { return at.Format("2006-01-02T15:04:05-0700") + " edge-1 k3s[4410]: " }),
	"timestamps":     prefixed(func(at time.Time) string { return at.Format(time.RFC3339Nano) + " " }),
	"kubectl-prefix": prefixed(func(time.Time) string { return "[pod/api-a/kube-apiserver] " }),
	"stern":          prefixed(func(time.Time) string { return "api-a kube-apiserver " }),
	"logfmt": func(line string, _ time.Time) []string {
		return []string{"level=info msg=" + strconv.Quote(line) + " subsys=klog"}
	},
}

func prefixed(prefix func(time.Time) string) Form {
	return func(line string, at time.Time) []string { return []string{prefix(at) + line} }
}

func inPieces(size int, wrap func(piece string, at time.Time, last bool) string) Form {
	return func(line string, at time.Time) (lines []string) {
		for len(line) > size {
			end := size
			for !utf8.RuneStart(line[end]) {
				end--
			}
			lines, line = append(lines, wrap(line[:end], at, false)), line[end:]
		}
		return append(lines, wrap(line, at, true))
	}
}

func cri(piece string, at time.Time, last bool) string {
	flag := "P"
	if last {
		flag = "F"
	}
	return fmt.Sprintf("%s stderr %s %s", at.Format("2006-01-02T15:04:05.000000000Z"), flag, piece)
}

func docker(piece string, at time.Time, last bool) string {
	if last {
		piece += "\n"
	}
	text, _ := json.Marshal(piece) // a string always encodes
	return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`, text, at.Format(time.RFC3339Nano))
}

// Wrap puts a log of 2026 in a form.
func Wrap(lines []string, form Form) (wrapped []string) {
	at := time.Date(2026, 12, 25, 17, 0, 0, 0, time.UTC)
	for _, line := range lines {
		if logged, ok := loggedAt(line); ok {
			at = logged
		}
		wrapped = append(wrapped, form(line, at)...)
	}
	return wrapped
}

const klogTime = "0102 15:04:05.000000"

func loggedAt(line string) (time.Time, bool) {
	if len(line) <= len(klogTime) {
		return time.Time{}, false
	}
	at, err := time.Parse("2006"+klogTime, "2026"+line[1:1+len(klogTime)])
	return at, err == nil
}

// Flatten does to a log what copying it from a web page does.
func Flatten(lines []string) string { return strings.Join(strings.Fields(Join(lines)), " ") }
