package parser

import (
	"cmp"
	"strings"
)

// A knownMessage gives a kind to the messages that match its pattern.
type knownMessage struct {
	kind    string
	pattern string
	read    reader
}

// A reader adds to the event what a pattern cannot. It is given the text after
// the pattern. It may still refuse, and must then have set nothing but fields.
type reader func(p *Parser, rest string) bool

// A matcher is a knownMessage whose pattern has been split: literals[0],
// names[0], literals[1], and so on.
type matcher struct {
	knownMessage
	literals, names []string
}

// The known messages, by how they are looked for.
var matchersByFirstByte, matchersOfWords = indexKnownMessages()

func indexKnownMessages() (byFirstByte [256][]matcher, ofWords []knownMessage) {
	for _, known := range knownMessages {
		if words, anywhere := strings.CutPrefix(known.pattern, "*"); anywhere {
			known.pattern = words
			ofWords = append(ofWords, known)
		} else {
			byFirstByte[known.pattern[0]] = append(byFirstByte[known.pattern[0]], newMatcher(known))
		}
	}
	return byFirstByte, ofWords
}

func newMatcher(known knownMessage) matcher {
	m := matcher{knownMessage: known}
	for rest := known.pattern; ; {
		literal, after, more := strings.Cut(rest, "{")
		m.literals = append(m.literals, literal)
		if !more {
			return m
		}
		var name string
		name, rest, _ = strings.Cut(after, "}")
		m.names = append(m.names, name)
	}
}

// recognise takes the values that it quotes out of the event, and gives it the kind of its message if that is known.
func (p *Parser) recognise() {
	ev := &p.event
	ev.dropValuesOfMessage()
	said := ev.Message
	if said == unhandledError {
		said = ev.Field("err")
	}
	if printed, ok := strings.CutPrefix(said, statusLogged); ok {
		said = loggedStatus(printed)
	}
	p.recogniseText(p.cutRaftMember(said))
	if ev.Kind == KindLog && ev.Level == LevelFatal {
		ev.Kind = KindProcessExit
		p.report(Trouble{Reason: ReasonFatal})
	}
}

// recogniseText looks for a known message in what a line says, and in the error of a structured line.
func (p *Parser) recogniseText(said string) {
	p.said = said
	if said != "" && !p.matchStart() {
		p.matchWords()
	}
}

func (p *Parser) matchStart() bool {
	matchers := matchersByFirstByte[p.said[0]]
	printed := len(p.event.Fields)
	for i := range matchers {
		m := &matchers[i]
		if rest, ok := m.match(p, p.said); ok && p.accept(&m.knownMessage, rest) {
			return true
		}
		p.event.Fields = p.event.Fields[:printed]
	}
	return false
}

func (m *matcher) match(p *Parser, message string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(message, m.literals[0])
	for i := 0; ok && i < len(m.names); i++ {
		var value string
		if after := m.literals[i+1]; after == "" {
			value, rest, _ = strings.Cut(rest, "\n")
		} else {
			value, rest, ok = strings.Cut(rest, after)
		}
		if m.names[i] != "" {
			p.addField(m.names[i], value)
		}
	}
	return rest, ok
}

func (p *Parser) accept(known *knownMessage, rest string) bool {
	if known.read != nil && !known.read(p, rest) {
		return false
	}
	p.event.Kind = known.kind
	return true
}

// unhandledError is a message that only introduces its error, which is then what the line says.
const unhandledError = "Unhandled Error"

// errorField returns the error of a structured line of klog, etcd or logrus.
func (p *Parser) errorField() string {
	if p.event.Message == unhandledError {
		return ""
	}
	return cmp.Or(p.event.Field("err"), p.event.Field("error"))
}

// errorText returns the text that says why something failed.
func (p *Parser) errorText() string { return cmp.Or(p.errorField(), p.said) }

func (p *Parser) addField(key, value string) {
	if value != "" {
		p.event.Fields = append(p.event.Fields, Field{key, value})
	}
}

// report gives the event its Trouble. It returns true, so that a reader can end with it.
func (p *Parser) report(trouble Trouble) bool {
	p.trouble = trouble
	p.event.Trouble = &p.trouble
	return true
}

// because returns the reader of a message that always has one reason.
func because(reason string) reader {
	return func(p *Parser, _ string) bool { return p.report(Trouble{Reason: reason}) }
}

// atEnd returns a reader that refuses an error with another after it. Go puts the cause last, so the first would be part of a name.
func atEnd(read reader) reader {
	return func(p *Parser, rest string) bool { return endsError(rest) && read(p, rest) }
}

func endsError(rest string) bool { return !strings.Contains(searchedPart(rest), ": ") }

// about returns the reader of a message whose subject is in a field.
func about(key string) reader {
	return func(p *Parser, _ string) bool { return p.report(Trouble{Subject: p.event.Field(key)}) }
}

// between returns the text after the first opening, up to any of some bytes, or "".
func between(text, opening, closers string) string {
	_, text, _ = strings.Cut(text, opening)
	if end := strings.IndexAny(text, closers); end >= 0 {
		return text[:end]
	}
	return text
}

// A wording is some words of an error, and the reason that they give.
type wording struct{ words, reason string }

// reasonIn returns the reason of the first wording that a text has, or "".
func reasonIn(text string, wordings []wording) string {
	for _, w := range wordings {
		if strings.Contains(text, w.words) {
			return w.reason
		}
	}
	return ""
}
