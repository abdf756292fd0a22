package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// This file finds the patterns that may stand anywhere in a message or its error.

func (p *Parser) matchWords() {
	failure := p.errorField()
	// Most lines are info about something that went well, and are not searched.
	if p.event.Level == LevelInfo && failure == "" && !strings.Contains(p.said, "failed") && !strings.HasPrefix(p.said, "http") {
		return
	}
	inSaid, inFailure := searchedPart(p.said), searchedPart(failure)
	for row := range (failureFinder.find(inSaid) | failureFinder.find(inFailure)).all() {
		known := &matchersOfWords[row]
		if p.matchWordsIn(known, inSaid, p.said) || p.matchWordsIn(known, inFailure, failure) {
			return
		}
	}
}

func (p *Parser) matchWordsIn(known *knownMessage, searched, whole string) bool {
	at := indexUnquoted(searched, known.pattern)
	return at >= 0 && p.accept(known, whole[at+len(known.pattern):])
}

var failureFinder = func() *wordFinder {
	var patterns []string
	for _, known := range matchersOfWords {
		patterns = append(patterns, known.pattern)
	}
	return newWordFinder(patterns)
}()

// longestSearched is how much of a text is searched for words.
const longestSearched = 4096

// searchedPart returns the start of a text's first line. It ends before the fields
// of a request or the key of an object, which a client chooses and no quotes set apart.
func searchedPart(text string) string {
	text, _ = syntax.CutLine(text[:min(len(text), longestSearched)])
	text, _, _ = strings.Cut(text, "url:/")
	text, _, _ = strings.Cut(text, "user-agent:")
	text, _, _ = strings.Cut(text, "Key: /")
	return text
}

// indexUnquoted is strings.Index, but skips quoted names and URLs, which a client may have chosen.
func indexUnquoted(text, words string) int {
	const mostTried = 8
	from := 0
	for range mostTried {
		next := strings.Index(text[from:], words)
		if next < 0 {
			break
		}
		if !isQuoted(text, from+next) {
			return from + next
		}
		from += next + len(words)
	}
	return -1
}

// isQuoted reports whether text[at] stands in quotes. Those around an error's own
// text do not count, as in rpctypes.EtcdError{code:0xe, desc:"etcdserver: no leader"}.
func isQuoted(text string, at int) bool {
	for from := 0; ; {
		next := strings.IndexByte(text[from:at], '"')
		if next < 0 {
			return inSingleQuotes(text[from:at])
		}
		opening := from + next
		length := rawjson.QuotedLen(text[opening:])
		from = opening + length
		if length == 0 || from > at {
			return !introducesError(text[:opening]) || strings.Count(text[opening:at], `\"`)%2 == 1
		}
	}
}

// inSingleQuotes reports whether a text ends inside 'single quotes'. An apostrophe opens none.
func inSingleQuotes(text string) bool {
	last := strings.LastIndexByte(text, '\'')
	return last > 0 && text[last-1] == ' '
}

func introducesError(text string) bool {
	for _, key := range [...]string{"desc:", "desc = ", "{s:", "{msg:", "Message:"} {
		if strings.HasSuffix(text, key) {
			return true
		}
	}
	return false
}
