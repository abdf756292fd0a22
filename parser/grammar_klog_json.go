package parser

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// parseKlogJSON reads an entry in --logging-format=json, if that is what it is.
//
//	{"ts":1798219166756.5813,"caller":"app/server.go:150","msg":"Version: v1.34.3","v":0}
func (p *Parser) parseKlogJSON(text string) bool {
	object, following := syntax.CutLine(text)
	ev := &p.event
	var ts, caller, msg, verbosity string
	fields := ev.Fields
	for key, value := range rawjson.Members(object) {
		switch {
		case key == "ts" && ts == "":
			ts = value
		case key == "caller" && caller == "":
			caller = value
		case key == "msg" && msg == "":
			msg = value
		case key == "v" && verbosity == "":
			verbosity = value
		default:
			fields = append(fields, Field{key, rawjson.Text(value)})
		}
	}
	logged, ok := parseEpoch(ts)
	// etcd and other users of zap print the same keys, but with a level and no v.
	if !ok || !rawjson.IsString(msg) || verbosity == "" && field(fields, "level") != "" || !json.Valid([]byte(object)) {
		return false
	}
	p.stamp.exact = logged
	ev.Caller = rawjson.Text(caller)
	ev.Fields = fields
	ev.Level = LevelInfo
	switch {
	case verbosity == "" && caller == "" && field(fields, "err") == "":
		ev.Level = LevelUnknown // nothing shows that klog wrote it
	case verbosity == "":
		ev.Level = LevelError
	}
	ev.PreciseTime = !isWholeSeconds(ts)
	// Indented lines and a goroutine dump may have followed the object.
	ev.Message = syntax.TrimEnd(rawjson.Text(msg) + following)
	if _, _, kind := syntax.CutTraceMarker(ev.Message); kind == syntax.TraceHead {
		p.parseEmbeddedTrace(ev.Message)
	} else {
		p.recognise()
	}
	return true
}

// isWholeSeconds recognises a ts such as 1798219166, which klog does not print.
func isWholeSeconds(ts string) bool {
	_, digits := syntax.LeadingNumber(ts)
	return digits == len(ts) && digits <= len("1798219166")
}

// parseEpoch reads milliseconds since 1970, or the seconds of Kubernetes 1.19,
// to the microsecond: a float64 holds no more.
func parseEpoch(s string) (time.Time, bool) {
	const secondsBelow, millisBelow = 1e11, 1e14
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || !(n > 0 && n < millisBelow) {
		return time.Time{}, false
	}
	if n < secondsBelow {
		n *= 1e3
	}
	return time.UnixMicro(int64(n*1e3 + 0.5)).UTC(), true
}
