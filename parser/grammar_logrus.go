package parser

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// parseLogrus reads a line of kine, dqlite, k3s or k0s.
//
//	time="2025-08-14T03:00:10Z" level=error msg="Compact failed: database is locked"
func (p *Parser) parseLogrus(text string) bool {
	if !strings.HasPrefix(text, `time="`) {
		return false
	}
	ev := &p.event
	printed, rest, _ := syntax.CutQuoted(text[len("time="):])
	pairs, following, ok := appendPairs(ev.Fields, syntax.TrimEnd(rest))
	if !ok || len(pairs) < 2 || pairs[0].Key != "level" || pairs[1].Key != "msg" {
		return false
	}
	if logged, zoned := syntax.ParseTimestamp(printed); zoned {
		p.setOwnTime(logged, printed)
	} else if wall, err := time.Parse(time.DateTime, printed); err == nil {
		p.stamp.wall = wall
	} else {
		return false
	}
	ev.Level = levelNamed(pairs[0].Value)
	ev.Message = pairs[1].Value + following
	ev.Fields = append(pairs[:0], pairs[2:]...)
	p.recognise()
	return true
}

// parseLogrusTerminal reads what kine prints to a terminal, where two spaces come before the fields.
//
//	WARN[2026-10-09T10:21:09.123456789Z] Slow SQL: SELECT 1  duration=5.5s
func (p *Parser) parseLogrusTerminal(text string) bool {
	if strings.HasPrefix(text, syntax.Escape) {
		text = syntax.WithoutColours(text)
	}
	const levelLen = len("WARN")
	if len(text) <= levelLen || text[levelLen] != '[' {
		return false
	}
	printed, message, _ := strings.Cut(text[levelLen+1:], "] ")
	logged, dated := syntax.ParseTimestamp(printed)
	level := levelNamed(text[:levelLen])
	if !dated || level == LevelUnknown {
		return false
	}
	ev := &p.event
	ev.Level = level
	ev.Message = syntax.TrimEnd(message)
	if gap := strings.LastIndex(ev.Message, "  "); gap >= 0 {
		if fields, following, ok := appendPairs(ev.Fields, ev.Message[gap:]); ok {
			ev.Message = syntax.TrimEnd(ev.Message[:gap]) + following
			ev.Fields = fields
		}
	}
	p.setOwnTime(logged, printed)
	p.recognise()
	return true
}

// parseKineJSON reads a line of kine with --log-format=json.
//
//	{"duration":5500000000,"message":"Slow SQL: SELECT 1","severity":"warning","time":"2026-10-09T10:21:10.123456789Z"}
func (p *Parser) parseKineJSON(text string) bool {
	var message, severity, printed string
	fields := p.event.Fields
	walker := rawjson.Walk(syntax.TrimEnd(text))
	for key := range walker.Keys() {
		switch key {
		case "message":
			message = walker.Text()
		case "severity":
			severity = walker.Text()
		case "time":
			printed = walker.Text()
		default:
			fields = append(fields, Field{key, rawjson.Text(walker.Value())})
		}
	}
	logged, dated := syntax.ParseTimestamp(printed)
	if !dated || message == "" || levelNamed(severity) == LevelUnknown || walker.Broken() || walker.Rest() != "" {
		return false
	}
	ev := &p.event
	ev.Level = levelNamed(severity)
	ev.Message = message
	ev.Fields = fields
	p.setOwnTime(logged, printed)
	p.recognise()
	return true
}
