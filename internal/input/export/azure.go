package export

import (
	"encoding/json"
	"fmt"
	"time"
)

// buildAzureAudit reads a row of the tables AKSAudit and AKSAuditAdmin, which have a column for each key of a record.
func buildAzureAudit(d *Decoder, r row, rec *Record) error {
	var times [2]time.Time
	for i, column := range []string{"RequestReceivedTime", "StageReceivedTime"} {
		var ok bool
		if times[i], _, ok = d.times.parse(r.get(column), ""); !ok {
			return fmt.Errorf("%s %.40q is unreadable or ambiguous; export it in ISO 8601, with | extend %[1]s = tostring(%[1]s)", column, r.get(column))
		}
	}
	dynamic := func(column string) json.RawMessage {
		if value := []byte(r.get(column)); json.Valid(value) {
			return value
		}
		return nil
	}
	record := auditRecord{
		Level: r.get("Level"), AuditID: r.get("AuditId"), Stage: r.get("Stage"), RequestURI: r.get("RequestUri"), Verb: r.get("Verb"),
		User: dynamic("User"), SourceIPs: dynamic("SourceIps"), UserAgent: r.get("UserAgent"), ObjectRef: dynamic("ObjectRef"),
		ResponseStatus: dynamic("ResponseStatus"), Annotations: dynamic("Annotations"),
	}
	rec.Text = record.line(times[0], times[1])
	return nil
}
