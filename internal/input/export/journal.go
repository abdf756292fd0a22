package export

import (
	"encoding/json"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// buildJournalLine reads a MESSAGE. journalctl gives one with a control character
// or invalid UTF-8 as a list of bytes, and one of over 4,096 bytes as null.
func buildJournalLine(d *Decoder, r row, rec *Record) error {
	var found bool
	if rec.Text, found = r.find("MESSAGE"); !found {
		d.noteOnce(d.out.Gap, "row %d has no MESSAGE; journalctl leaves out long ones unless it is given --all", d.rows)
	}
	rec.Partial = r.get("_LINE_BREAK") == "line-max" || r.get("CONTAINER_PARTIAL_MESSAGE") == "true"
	var octets []byte
	isList := strings.HasPrefix(rec.Text, "[") && strings.HasPrefix(rawjson.Lookup(r.object, "MESSAGE"), "[")
	if isList && json.Unmarshal([]byte(rec.Text), &octets) == nil {
		rec.Text = string(octets)
	}
	return nil
}
