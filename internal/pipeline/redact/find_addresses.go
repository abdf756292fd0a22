package redact

import (
	"net/netip"
	"strings"
)

// findAddresses finds IP addresses, but not 0.0.0.0 and ::, which are nobody's.
func (s *search) findAddresses() {
	for at := 0; at < len(s.text); at++ {
		if digits[s.text[at]] {
			at = s.findIPv4(at)
		}
	}
	for at := 0; ; {
		next := strings.IndexByte(s.text[at:], ':')
		if next < 0 {
			return
		}
		at = s.findIPv6(at + next)
	}
}

// findIPv4 reads the numbers that start at an offset, and returns where it stopped. Four
// are an address, joined by dots or, as in the host name ip-10-0-1-5, by dashes.
func (s *search) findIPv4(start int) (stop int) {
	firstEnd := start + digits.span(s.text[start:])
	if firstEnd == len(s.text) || s.text[firstEnd] != '.' && s.text[firstEnd] != '-' {
		return firstEnd
	}
	joiner := s.text[firstEnd]
	end := firstEnd
	lastStart := start
	numbers := 1
	for digits.at(s.text, end+1) && s.text[end] == joiner {
		lastStart = end + 1
		end = lastStart + digits.span(s.text[lastStart:])
		numbers++
	}
	before := s.text[:start]
	switch {
	case joiner == '-' && letters.at(s.text, start-1): // the first number ends a word, as in ec2-3-8-1-5
		return firstEnd
	case numbers == 1:
		return end
	case numbers != 4:
		return lastStart - 1 // the last number may start an address with the other joiner
	case joiner == '.' && strings.HasSuffix(before, "v") && !letters.at(s.text, start-2): // a version
	case joiner == '.':
		s.addAddress(s.text[start:end], start, end)
	case !letters.at(s.text, end):
		s.addAddress(strings.ReplaceAll(s.text[start:end], "-", "."), len(strings.TrimSuffix(before, string(address))), end)
	}
	return end
}

var ipv6Chars = charsetOf(digitChars + "abcdefABCDEF:.")

// findIPv6 looks at the characters around a colon, and returns where they end.
func (s *search) findIPv6(colon int) (stop int) {
	const longest = len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255:65535:")
	stop = colon + ipv6Chars.span(s.text[colon:])
	start := colon - hexDigits.spanBack(s.text[:colon])
	isAfterKey := letters.at(s.text, start-1) || start == colon && !strings.HasPrefix(s.text[colon:], "::")
	if isAfterKey { // as in client:::1
		start = colon + 1
	}
	run := s.text[start:stop]
	if len(run) > longest || !strings.Contains(run, "::") && strings.Count(run, ":") < 6 {
		return stop
	}
	// A full stop, a colon or a port may follow.
	for _, candidate := range []string{run, strings.TrimRight(run, ":."), beforePort(run)} {
		end := start + len(candidate)
		isWords := !strings.ContainsAny(candidate, digitChars) // as in ca::/etc/ca.crt
		if !isWords && s.addAddress(candidate, start, end) {
			break
		}
	}
	return stop
}

func beforePort(s string) string {
	s = strings.TrimRight(s, ":.")
	return s[:max(strings.LastIndexByte(s, ':'), 0)]
}

// addAddress reports whether text is an address. Every spelling of one gives the same value.
func (s *search) addAddress(text string, start, end int) bool {
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.IsUnspecified() {
		return false
	}
	if !ip.Is4() {
		text = ip.Unmap().String()
	}
	s.addAs(value{address, text}, start, end)
	return true
}
