package observe

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// patternOf returns the start of an error without its names and numbers, so that like errors are equal.
//
//	sync "shop/web-7fc7" failed after 3 tries  ->  sync * failed after * tries
func patternOf(text string) string {
	const mostWords, mostBytes = 14, 1000
	text, _, _ = strings.Cut(rawjson.CutText(text, mostBytes), "\n")
	var words []string
	inQuotes := false
	for word := range strings.FieldsSeq(text) {
		varies := inQuotes || strings.ContainsAny(word, `"/0123456789`)
		if strings.Count(word, `"`)%2 == 1 {
			inQuotes = !inQuotes
		}
		if varies {
			word = "*"
		}
		if !varies || len(words) == 0 || words[len(words)-1] != "*" {
			words = append(words, word)
		}
		if len(words) == mostWords {
			break
		}
	}
	return strings.Join(words, " ")
}
