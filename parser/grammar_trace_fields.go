package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// splitFields reads "key:value,key:value". Values are not escaped, so one ends
// at a comma before something that looks like a key.
func (p *Parser) splitFields(s string) (fields []Field, ok bool) {
	from := len(p.traceFields)
	for ok = true; ok && s != ""; {
		var key string
		if key, s, ok = strings.Cut(s, ":"); ok {
			end := fieldValueLen(key, s)
			p.traceFields = append(p.traceFields, Field{key, s[:end]})
			s = s[min(end+1, len(s)):]
		}
	}
	return p.traceFields[from:len(p.traceFields):len(p.traceFields)], ok
}

func fieldValueLen(key, s string) int {
	// A client chooses these two, so they run to the key that the server prints next.
	const longestPath = 4096
	switch start := s[:min(len(s), longestPath)]; key {
	case "key":
		for at := len(start); at > 0; {
			at = strings.LastIndexByte(start[:at], ',')
			if next := start[at+1:]; at >= 0 && (strings.HasPrefix(next, "type:") ||
				strings.HasPrefix(next, "resourceVersion:") || strings.HasPrefix(next, "resource-version:")) {
				return at
			}
		}
	case "err": // it is printed last, and may quote anything
		return len(s)
	case "url":
		if at := strings.LastIndex(start, ",protocol:"); at >= 0 && strings.Contains(start[at:], ",mediaType:") {
			return at
		}
	}
	for at := 0; ; at++ {
		next := strings.IndexByte(s[at:], ',')
		if next < 0 {
			return len(s)
		}
		at += next
		if startsWithFieldKey(s[at+1:]) {
			return at
		}
	}
}

// startsWithFieldKey allows spaces inside a key, as in "Shard Name:".
func startsWithFieldKey(s string) bool {
	n := 0
	for n < len(s) && (syntax.KeyByte[s[n]] && s[n] != '/' || n > 0 && s[n] == ' ') {
		n++
	}
	return n > 0 && n < len(s) && s[n] == ':' && !syntax.IsDigit(s[0])
}

// A keyOrder is how one range of releases prints the fields of a request.
// The User-Agent is anything a client likes, so the keys up to it are found
// from the left, and those after it from the right.
type keyOrder struct {
	left, right []string // each as ",key:"
}

func newKeyOrder(left, right string) keyOrder {
	marks := func(keys string) (marks []string) {
		for key := range strings.FieldsSeq(keys) {
			marks = append(marks, ","+key+":")
		}
		return marks
	}
	return keyOrder{marks(left), marks(right)}
}

var keyOrders = []keyOrder{
	newKeyOrder("accept audit-id client protocol resource scope url user-agent", "verb"), // 1.26
	newKeyOrder("accept audit-id client api-group api-version name subresource namespace "+
		"protocol resource scope url user-agent", "verb"), // 1.29
	newKeyOrder("url user-agent", "audit-id client accept protocol"), // 1.25
	newKeyOrder("url user-agent", "client accept protocol"),          // 1.21
	newKeyOrder("url user-agent", "client"),                          // 1.17
}

// split appends the fields of s if they are in this order.
func (o *keyOrder) split(fields []Field, s string) ([]Field, bool) {
	s, ok := strings.CutPrefix(s, o.left[0][1:])
	if !ok {
		return nil, false
	}
	from := len(fields)
	for _, marks := range [...][]string{o.left, o.right} {
		for _, mark := range marks {
			fields = append(fields, Field{Key: mark[1 : len(mark)-1]})
		}
	}
	found := fields[from:]
	for i, mark := range o.left[1:] {
		if found[i].Value, s, ok = strings.Cut(s, mark); !ok || !plausible(&found[i], false) {
			return nil, false
		}
	}
	for i := len(o.right) - 1; i >= 0; i-- {
		at, f := strings.LastIndex(s, o.right[i]), &found[len(o.left)+i]
		if at < 0 {
			return nil, false
		}
		s, f.Value = s[:at], s[at+len(o.right[i]):]
		if !plausible(f, true) {
			return nil, false
		}
	}
	found[len(o.left)-1].Value = s
	return fields, true
}

// plausible tells the orders apart by the values that the server chooses.
func plausible(f *Field, afterUserAgent bool) bool {
	switch f.Key {
	case "client", "protocol", "verb":
		return strings.IndexByte(f.Value, ',') < 0
	case "audit-id":
		return !afterUserAgent || isUUID(f.Value)
	}
	return true
}

func isUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' &&
		strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}

// parseHeadFields reads the fields of a block's first line, and takes those of
// an API request out of them.
func (p *Parser) parseHeadFields(s string) (ok bool) {
	t := &p.trace
	for i := range keyOrders {
		if fields, ok := keyOrders[i].split(p.traceFields, s); ok {
			t.Fields = fields[len(p.traceFields):]
			p.traceFields = fields
			p.takeRequest("")
			return true
		}
	}
	t.Fields, ok = p.splitFields(s)
	p.findRequest()
	return ok
}

// parseCutFields reads the fields of a first line that has lost its end.
func (p *Parser) parseCutFields(s string) {
	t := &p.trace
	front, userAgent, hasUserAgent := strings.Cut(s, ",user-agent:")
	t.Fields, _ = p.splitFields(front)
	if hasUserAgent {
		t.Fields = append(t.Fields, Field{"user-agent", userAgent})
	} else if len(t.Fields) > 0 {
		// Half a word would pass for another resource or name, so the cut value ends at its last slash.
		last := &t.Fields[len(t.Fields)-1]
		last.Value = last.Value[:strings.LastIndexByte(last.Value, '/')+1]
	}
	p.findRequest()
}

// findRequest takes the request out of fields that are in no release's order.
func (p *Parser) findRequest() {
	t := &p.trace
	// Before 1.16 the URL is part of the name, and in 1.16 it is the only field.
	action, url, _ := strings.Cut(t.Name, " ")
	switch printed := field(t.Fields, "url"); {
	case isRequestAction(action) && strings.HasPrefix(url, "/"):
		p.takeRequest(url)
	case strings.HasPrefix(printed, "/") && (isRequestAction(t.Name) || field(t.Fields, "user-agent") != ""):
		p.takeRequest("")
	}
}

func isRequestAction(name string) bool {
	switch name {
	case "Get", "List", "Create", "Update", "Patch", "Delete":
		return true
	}
	return false
}
