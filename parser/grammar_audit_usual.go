package parser

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// This file has two shortcuts for audit records, and changes no result.

const usualAuditStart = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":`

// readUsualKeys reads a record from the value of its level on. It expects each key in
// the API server's order. From the first that stands elsewhere, it reads them as they come.
func (p *Parser) readUsualKeys(w *rawjson.Walker, record *auditRecord) {
	r := &p.request
	w.Value()
	w.TextAfter(`,"auditID":`, &r.AuditID)
	w.TextAfter(`,"stage":`, &p.audit.Stage)
	w.TextAfter(`,"requestURI":`, &r.URL)
	w.TextAfter(`,"verb":`, &record.verb)
	if w.Passes(`,"user":`) {
		r.User = readUserName(w)
	}
	if w.Passes(`,"sourceIPs":`) {
		readSourceIPs(w, r)
	}
	w.TextAfter(`,"userAgent":`, &r.UserAgent)
	if w.Passes(`,"objectRef":`) {
		readObjectRef(w, r)
	}
	if w.Passes(`,"responseStatus":`) {
		p.readResponseStatus(w)
	}
	w.TextAfter(`,"requestReceivedTimestamp":`, &record.received)
	w.TextAfter(`,"stageTimestamp":`, &record.staged)
	for key := range w.LaterKeys() {
		p.readAuditKey(w, key, record)
	}
}

// A day is the date of the latest timestamp, which the next is likely to share.
type day struct {
	date     [len("2006-01-02T")]byte
	midnight int64
}

// ParseTimestamp is the function of that name, but reads only the clock if the date is known.
func (d *day) parseTimestamp(s string) (time.Time, bool) {
	if len(s) != len("2006-01-02T15:04:05.000000Z") || s[len(s)-1] != 'Z' {
		return syntax.ParseTimestamp(s)
	}
	date, clock := s[:len(d.date)], s[len(d.date):len(s)-1]
	sinceMidnight, ok := syntax.ParseClock(clock)
	if isLeapSecond := clock[len("15:04:")] == '6'; !ok || isLeapSecond {
		return syntax.ParseTimestamp(s)
	}
	if date != string(d.date[:]) || d.midnight == 0 {
		midnight, ok := syntax.ParseTimestamp(date + "00:00:00Z")
		if !ok {
			return time.Time{}, false
		}
		copy(d.date[:], date)
		d.midnight = midnight.Unix()
	}
	return time.Unix(d.midnight+int64(sinceMidnight/time.Second), int64(sinceMidnight%time.Second)).UTC(), true
}
