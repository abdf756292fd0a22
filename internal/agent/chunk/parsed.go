package chunk

import (
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// A parsedForm is a JSON log format whose lines Fluent Bit may already have
// parsed into keys. They are printed again, so that one grammar reads both.
type parsedForm struct {
	// owns tells the entry's keys from those that Fluent Bit has added.
	owns func(m *member) bool
	// timeKeys hold the entry's times. Fluent Bit's parser may have taken one for the record's time.
	timeKeys   []string
	appendTime func(dst []byte, t time.Time) []byte
}

var (
	klogForm  = parsedForm{isLoggedPair, []string{"ts"}, appendEpochMillis}
	etcdForm  = parsedForm{isLoggedPair, []string{"ts"}, appendTimestamp}
	auditForm = parsedForm{
		func(m *member) bool { return auditjson.IsKey(m.key) },
		[]string{"requestReceivedTimestamp", "stageTimestamp"}, appendTimestamp,
	}
)

// findParsedForm returns the form of the record's keys, or nil.
func (r *Reader) findParsedForm(text *member) *parsedForm {
	b := &r.body
	if b.findText("auditID") != nil && b.findText("stage") != nil {
		return &auditForm
	}
	if text == nil || text.key != "msg" && text.key != "message" || b.findText("msg") == nil {
		return nil
	}
	ts, hasCaller := b.find("ts"), b.findText("caller") != nil
	timeWasTaken := ts == nil && hasCaller && !r.record.Time.IsZero()
	// etcd and other users of zap have a level and no v.
	if b.find("level") != nil && b.find("v") == nil {
		if _, dated := timeIn(ts); b.findText("level") != nil && (dated && hasCaller || timeWasTaken) {
			return &etcdForm
		}
		return nil
	}
	if timeWasTaken || ts != nil && isNumber(ts.rawValue[0]) {
		return &klogForm
	}
	return nil
}

// isLoggedPair refuses the keys of journald and Path_Key.
func isLoggedPair(m *member) bool {
	isPath := (m.key == "path" || m.key == "file") && strings.Contains(m.text, ".log")
	return !isPath && !strings.HasPrefix(m.key, "_")
}

// entryLine prints the keys of a parsed entry as one JSON object.
func (r *Reader) entryLine() string {
	form := r.layout.parsed
	line := r.json.object(r.scratch[:0], r.body.members, roleEntry, nil)
	if key, ok := r.takenTimeKey(form); ok {
		line = append(line[:len(line)-1], `,"`+key+`":`...)
		line = form.appendTime(line, r.record.Time)
		line = append(line, '}')
	}
	r.scratch = line
	return string(line)
}

// takenTimeKey returns the form's time key that is missing, if only one is.
func (r *Reader) takenTimeKey(form *parsedForm) (key string, ok bool) {
	missing := 0
	for _, timeKey := range form.timeKeys {
		if r.body.find(timeKey) == nil {
			key = timeKey
			missing++
		}
	}
	return key, missing == 1 && !r.record.Time.IsZero()
}

func appendEpochMillis(dst []byte, t time.Time) []byte {
	return strconv.AppendFloat(dst, float64(t.UnixMicro())/1e3, 'f', -1, 64)
}

// appendTimestamp rounds, because Fluent Bit reads the fraction as a float and may lose a nanosecond.
func appendTimestamp(dst []byte, t time.Time) []byte {
	return t.UTC().Round(time.Microsecond).AppendFormat(dst, `"2006-01-02T15:04:05.000000Z"`)
}
