package syntax

import (
	"strings"
	"time"
)

// A Header is what klog prints before the text of an entry:
//
//	I0330 17:56:11.259808       1 server.go:148] Version: v1.28.13
type Header struct {
	Severity   byte // 0 when there is no header
	Unpadded   bool // one space before a short pid, which klog never prints
	Month, Day uint8
	Clock      time.Duration // since midnight
	PID        int
	Caller     string
}

const stampLen = len("I0330 17:56:11.259808")

// Cut reads a header from the start of s and returns the text after it.
// It leaves h alone if there is none.
func (h *Header) Cut(s string) (text string, ok bool) {
	if len(s) < stampLen || s[5] != ' ' || !IsSeverity(s[0]) {
		return s, false
	}
	month, day := TwoDigits(s[1:]), TwoDigits(s[3:])
	clock, ok := ParseClock(s[6:stampLen])
	if !ok || month < 1 || month > 12 || day < 1 || day > 31 {
		return s, false
	}
	rest := SkipPadding(s[stampLen:])
	padding := len(s) - stampLen - len(rest)
	pid, digits := LeadingNumber(rest)
	if padding == 0 || digits == 0 || digits == len(rest) || rest[digits] != ' ' {
		return s, false
	}
	caller, text, ok := cutCaller(rest[digits+1:])
	if !ok {
		return s, false
	}
	*h = Header{s[0], padding == 1 && digits < 7, uint8(month), uint8(day), clock, pid, caller}
	return text, true
}

// IsSeverity reports whether a byte can start a klog header.
func IsSeverity(c byte) bool { return c == 'I' || c == 'W' || c == 'E' || c == 'F' }

// SkipPadding also skips no-break spaces, which web pages use to keep a run.
func SkipPadding(s string) string {
	for {
		spaces := 0
		for spaces < len(s) && s[spaces] == ' ' {
			spaces++
		}
		s = s[spaces:]
		if len(s) < 2 || s[:2] != "\u00a0" {
			return s
		}
		s = s[2:]
	}
}

// cutCaller splits "server.go:148] text".
func cutCaller(s string) (caller, text string, ok bool) {
	const longest = 256
	end := strings.IndexByte(s[:min(len(s), longest)], ']')
	colon := end - 1
	for colon > 0 && IsDigit(s[colon]) {
		colon--
	}
	if colon <= 0 || colon == end-1 || s[colon] != ':' {
		return "", "", false
	}
	return s[:end], strings.TrimPrefix(s[end+1:], " "), true
}
