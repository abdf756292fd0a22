package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// isFlattened reports whether a line is to be taken for many, whose newlines
// and runs of spaces each became one space.
func (a *Assembler) isFlattened(s *scannedLine) bool {
	return !s.wrapped && (a.split == SplitOn && !auditjson.IsRecord(s.text) || a.split == SplitAuto && s.header.Unpadded)
}

// addFlattened adds the lines of flattened text. If more is to come, it stops
// before the last klog header and returns the text from there on.
func (a *Assembler) addFlattened(l *Line, text string, more bool) string {
	for text != "" {
		var s scannedLine
		a.scan(&s, l, text)
		end := nextFlattened(text, len(text)-len(s.text), s.prefix.text, func(rest string) bool {
			var h syntax.Header
			_, ok := h.Cut(rest)
			return ok
		})
		if more && end == len(text) {
			break
		}
		a.addFlattenedEntry(l, text[:end], &s)
		text = text[min(end+1, len(text)):]
	}
	return text
}

// addFlattenedEntry splits the text between two klog headers at each marker of
// the block that it opens. Markers of other numbers are somebody's values.
func (a *Assembler) addFlattenedEntry(l *Line, text string, head *scannedLine) {
	from := len(head.raw) - len(head.text)
	for head.number != "" {
		end := nextFlattened(text, from, head.prefix.text, func(rest string) bool {
			after, ok := strings.CutPrefix(rest, syntax.TraceMarker)
			return ok && strings.HasPrefix(after, head.number) && strings.HasPrefix(after[len(head.number):], "]: ")
		})
		if end == len(text) {
			// Whatever follows END was a line of its own.
			if at := strings.Index(text, "s] END "); from == 0 && at >= 0 && !strings.Contains(text[:at], `"`) {
				a.addUnsplit(l, text[:at+len("s] END")])
				text = text[at+len("s] END "):]
			}
			break
		}
		a.addUnsplit(l, text[:end])
		text = text[end+1:]
		from = 0
	}
	a.addUnsplit(l, text)
}

// nextFlattened returns the index of the space that stands for the newline
// before the next line, or len(text). That line may repeat the first's prefix.
func nextFlattened(text string, from int, prefix string, startsLine func(string) bool) int {
	for at := from; at+1 < len(text); at++ {
		next := strings.IndexByte(text[at:len(text)-1], ' ')
		if next < 0 {
			break
		}
		at += next
		if (syntax.IsSeverity(text[at+1]) || text[at+1] == 'T') && startsLine(text[at+1:]) {
			return from + len(withoutPrefixAtEnd(text[from:at], prefix))
		}
	}
	return len(text)
}

// withoutPrefixAtEnd drops the last words of text that are the last of a
// prefix, at any time of day.
func withoutPrefixAtEnd(text, prefix string) string {
	for prefix != "" {
		inText, inPrefix := strings.LastIndexByte(text, ' '), strings.LastIndexByte(prefix, ' ')
		word, want := text[inText+1:], prefix[inPrefix+1:]
		if inText < 0 || word != want && (!isTimeWord(word) || !isTimeWord(want)) {
			break
		}
		text = text[:inText]
		prefix = prefix[:max(inPrefix, 0)]
	}
	return text
}
