package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// This file decides which lines without a marker belong to the entry before them.

// continuesWith reports whether a line without a marker belongs to the entry.
func (e *Entry) continuesWith(line string) bool {
	switch {
	case e.cutRecord:
		return isRestOfRecord(line)
	case e.unfinished:
		return true
	case e.number != "" || line == "":
		return false
	case line[0] == ' ', line[0] == '\t', isHealthCheck(line):
		return true
	}
	first, previous := e.parts[0].text, e.parts[len(e.parts)-1].text
	switch {
	case line[0] == '}': // of indented JSON, as gRPC prints an address
		return strings.HasSuffix(syntax.TrimEnd(first), "{") && !strings.HasPrefix(previous, "}")
	case strings.HasPrefix(line, ", Header: map["):
		return awaitsHeader(first)
	case isHealthResult(line):
		return isHealthCheck(previous)
	}
	return inGoroutineDump(previous, line)
}

func isHealthCheck(line string) bool {
	return strings.HasPrefix(line, "[+]") || strings.HasPrefix(line, "[-]")
}

// isHealthResult recognises the "healthz check failed" that ends a list of checks.
func isHealthResult(line string) bool {
	endpoint, _, ok := strings.Cut(line, " check ")
	return ok && syntax.IsHealthEndpoint(endpoint)
}

// awaitsHeader recognises an aggregated API's reply whose body has ended in a newline.
func awaitsHeader(text string) bool {
	return strings.Contains(text, ", Body: ") && !strings.Contains(text, ", Header: map[")
}

// announcesMore reports whether the first line of an entry is one that more lines usually follow.
func announcesMore(s *scannedLine) bool {
	text := strings.TrimPrefix(s.text, `"`)
	if text == "" {
		return false
	}
	if s.header.Severity == 'F' || text[len(text)-1] == '{' {
		return true
	}
	for _, start := range startsOfLongEntries[text[0]] {
		if strings.HasPrefix(text, start) {
			return true
		}
	}
	return s.header.Severity == 'E' && awaitsHeader(text)
}

// startsOfLongEntries holds, by their first byte, the words before a stack or a list of health checks.
var startsOfLongEntries = func() (byFirstByte [256][]string) {
	for _, start := range []string{
		"Observed a panic", "panic: ", "fatal error: ", "http: panic serving", "http2: panic serving",
		"apiserver panic'd on ", "goroutine ", "SIGQUIT: ", "SIGABRT: ", "[+]", "[-]",
	} {
		byFirstByte[start[0]] = append(byFirstByte[start[0]], start)
	}
	return byFirstByte
}()

// inGoroutineDump recognises the lines of a dump that are not indented:
//
//	goroutine 1 [running]:
//	main.(*server).run(0xc000010000)
//		/src/main.go:12 +0x1d
//	created by main.main
func inGoroutineDump(previous, line string) bool {
	if startsGoroutine(line) || strings.HasPrefix(line, "[signal ") {
		return true
	}
	afterFrame := strings.HasPrefix(previous, "\t") && (strings.Contains(previous, ".go:") || strings.Contains(previous, " +0x"))
	if !afterFrame && !startsGoroutine(previous) && !strings.HasSuffix(previous, " elided...") {
		return false
	}
	function, _, isCall := strings.Cut(line, "(")
	return isCall && !strings.Contains(function, " ") && strings.HasSuffix(syntax.TrimEnd(line), ")") ||
		strings.HasPrefix(line, "created by ") || strings.HasSuffix(line, " elided...")
}

func startsGoroutine(line string) bool {
	return strings.HasPrefix(line, "goroutine ") && strings.HasSuffix(syntax.TrimEnd(line), "]:")
}
