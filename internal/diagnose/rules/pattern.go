package rules

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// maxMatchedBytes bounds what one huge line can cost.
const maxMatchedBytes = 16 << 10

// A linePattern picks lines by their text, and perhaps by who wrote them.
type linePattern struct {
	// literal is in every line that matches. Looking for it first spares most lines the regexp, which is far slower.
	literal string
	regexp  *regexp.Regexp // nil if the literal is all
	role    observe.Role   // "" for any
	cause   cause.Name     // "" in a silence
}

func firstMatch(patterns []linePattern, text string, role observe.Role) *linePattern {
	for i := range patterns {
		if patterns[i].matches(text, role) {
			return &patterns[i]
		}
	}
	return nil
}

func (p *linePattern) matches(text string, role observe.Role) bool {
	// A log that nothing tells apart is taken for an API server's, as in the rest of the diagnosis.
	rightRole := p.role == "" || p.role == role || p.role == observe.APIServer && role.MayServe()
	return rightRole && strings.Contains(text, p.literal) && (p.regexp == nil || p.regexp.MatchString(text))
}

func compilePattern(expression string) (linePattern, error) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return linePattern{}, err
	}
	compiled, err := regexp.Compile(expression)
	return linePattern{literal: requiredLiteral(tree), regexp: compiled}, err
}

// requiredLiteral returns the longest text that it can tell is in every match: " sealed" for `\w+-\d+ sealed`.
func requiredLiteral(tree *syntax.Regexp) (longest string) {
	switch tree.Op {
	case syntax.OpLiteral:
		// In a regexp, the replacement character also matches a byte that is not UTF-8.
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, utf8.RuneError) {
			return string(tree.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if literal := requiredLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}
