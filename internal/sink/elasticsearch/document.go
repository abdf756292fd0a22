package elasticsearch

import (
	"bytes"

	"github.com/klogtrace/klogtrace/internal/event/schema"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// appendDocument appends the event with its time as @timestamp, and with its
// fields once more as "pairs":["key=value",…]. A list of strings is one field
// whatever keys the log has, so it can be indexed where the fields cannot.
func (s *bulkSink) appendDocument(b []byte, item *sink.Item) []byte {
	b = item.AppendWithTimeAs(b, schema.TimestampKey)
	if !s.indexFields {
		return b
	}
	b = bytes.TrimSuffix(b, []byte("}\n"))
	const opening = `,"` + schema.PairsKey + `":[`
	withPairs := item.AppendPairs(append(b, opening...))
	if len(withPairs) == len(b)+len(opening) {
		return append(b, "}\n"...)
	}
	return append(bytes.TrimSuffix(withPairs, []byte(",")), "]}\n"...)
}
