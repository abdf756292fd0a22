package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// parseKlogText reads what follows a klog header: free text, or a quoted message and pairs.
func (p *Parser) parseKlogText(text string) {
	ev := &p.event
	ev.Message = syntax.TrimEnd(text)
	if message, rest, ok := syntax.CutQuoted(ev.Message); ok {
		if fields, following, ok := appendPairs(ev.Fields, rest); ok {
			ev.Message = message + following
			ev.Fields = fields
		}
	}
	p.recognise()
}

// appendPairs reads the pairs after a structured message, and returns any
// lines that follow them. It fails unless it understands all of them.
//
//	pod="shop/cart-0" attempt=2 ips={"IPv4":"10.96.0.1"} output=<
//		first line
//	 > note="done"
func appendPairs(fields []Field, s string) (_ []Field, following string, ok bool) {
	for s != "" && s[0] != '\n' {
		if s[0] != ' ' {
			return nil, "", false
		}
		s = syntax.SkipPadding(s)
		if s == "" || s[0] == '\n' {
			break
		}
		key, rest, found := strings.Cut(s, "=")
		if !found || !syntax.IsKey(key) {
			return nil, "", false
		}
		var value string
		if value, s, ok = cutPairValue(rest); !ok {
			return nil, "", false
		}
		fields = append(fields, Field{key, value})
	}
	return fields, s, true
}

func cutPairValue(s string) (value, rest string, ok bool) {
	if strings.HasPrefix(s, `"`) {
		return syntax.CutQuoted(s)
	}
	if after, opens := strings.CutPrefix(s, "<"); opens {
		if lines, ok := strings.CutPrefix(syntax.SkipPadding(after), "\n"); ok {
			value, rest = cutMultiline(lines)
			return value, rest, true
		}
		// Flattened, the lines are joined by spaces.
		if strings.HasPrefix(after, " ") {
			value, rest, _ = strings.Cut(after, " >")
			return strings.TrimSpace(value), rest, true
		}
	}
	end := bareValueLen(s)
	return s[:end], s[end:], true
}

// cutMultiline reads the lines of a key=< value, each indented by a tab.
func cutMultiline(s string) (value, rest string) {
	var text strings.Builder
	for first := true; s != ""; first = false {
		line, after, _ := strings.Cut(s, "\n")
		if assemble.ClosesValue(syntax.TrimEnd(line)) {
			return text.String(), s[strings.IndexByte(s, '>')+1:]
		}
		if !first {
			text.WriteByte('\n')
		}
		text.WriteString(strings.TrimPrefix(line, "\t"))
		s = after
	}
	return text.String(), ""
}

// bareValueLen measures a value that klog printed with %+v or as JSON. It may
// hold spaces, so it runs to the next key outside brackets.
func bareValueLen(s string) int {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth = max(depth-1, 0)
		case '"':
			n := rawjson.QuotedLen(s[i:])
			if n == 0 {
				return len(s)
			}
			i += n - 1
		case '\n':
			if depth == 0 {
				return i
			}
		case ' ':
			if depth == 0 && startsWithKey(s[i+1:], '=') {
				return i
			}
		}
	}
	return len(s)
}

func startsWithKey(s string, separator byte) bool {
	n := 0
	for n < len(s) && syntax.KeyByte[s[n]] {
		n++
	}
	return n > 0 && n < len(s) && s[n] == separator
}
