package parser

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// parseEtcdJSON reads a line of etcd 3.4 or later, or of etcd's client in another program.
//
//	{"level":"warn","ts":"2026-12-26T10:46:02.789Z","caller":"wal/wal.go:808","msg":"slow fdatasync","took":"1.1s"}
func (p *Parser) parseEtcdJSON(text string) bool {
	if strings.HasPrefix(text, `{"ts":1`) {
		return false // klog's, which is far more common
	}
	object, following := syntax.CutLine(text)
	var level, ts, caller, message string
	fields := p.event.Fields
	walker := rawjson.Walk(object)
	for key := range walker.Keys() {
		switch {
		case key == "level" && level == "":
			level = walker.Text()
		case key == "ts" && ts == "":
			ts = walker.Text()
		case key == "caller" && caller == "":
			caller = walker.Text()
		case key == "msg" && message == "":
			message = walker.Text()
		default:
			if value := walker.Value(); value != "" {
				fields = append(fields, Field{key, rawjson.Text(value)})
			}
		}
	}
	logged, dated := syntax.ParseTimestamp(ts)
	if !dated || level == "" || caller == "" || message == "" && !walker.Broken() {
		return false
	}
	ev := &p.event
	p.noteDamage(&walker, object)
	ev.Level = levelNamed(level)
	ev.Caller = caller
	ev.Fields = fields
	ev.Message = syntax.TrimEnd(message + following)
	p.setOwnTime(logged, ts)
	p.recognise()
	return true
}

// parseEtcdText reads a line of etcd 3.3, which 3.4 also prints by default.
// The package that logged it becomes the caller.
//
//	2019-11-05 10:00:03.123456 W | wal: sync duration of 1.2s, expected less than 1s
func (p *Parser) parseEtcdText(text string) bool {
	const layout = "2006-01-02 15:04:05.000000"
	const front = len(layout + " W | ")
	if len(text) < front || text[front-len(" | "):front] != " | " {
		return false
	}
	wall, err := time.Parse(layout, text[:len(layout)])
	if err != nil {
		return false
	}
	ev := &p.event
	ev.Level = levelNamed(text[len(layout)+1 : len(layout)+2])
	ev.Message = syntax.TrimEnd(text[front:])
	if name, message, ok := strings.Cut(ev.Message, ": "); ok && syntax.IsKey(name) {
		ev.Caller = name
		ev.Message = message
	}
	ev.PreciseTime = true
	p.stamp.wall = wall
	p.recognise()
	return true
}

// parseRaftText reads the lines that raft prints among those of parseEtcdText in etcd 3.4.
//
//	raft2020/06/01 10:00:03 INFO: raft.node: 8e9e05c52164694d lost leader 91bc3c398fb3c146 at term 3
func (p *Parser) parseRaftText(text string) bool {
	const layout = "raft2006/01/02 15:04:05 "
	if len(text) < len(layout) || !strings.HasPrefix(text, "raft") {
		return false
	}
	wall, err := time.Parse(layout, text[:len(layout)])
	level, message, ok := strings.Cut(text[len(layout):], ": ")
	if err != nil || !ok {
		return false
	}
	ev := &p.event
	ev.Level = levelNamed(level)
	ev.Caller = "raft"
	ev.Message = syntax.TrimEnd(message)
	p.stamp.wall = wall
	p.recognise()
	return true
}
