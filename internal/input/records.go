package input

import (
	"encoding/json"
	"strings"

	"github.com/klogtrace/klogtrace/internal/agent/chunk"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson/jsonpack"
)

// readsRecords reports whether the user has said where a record has its text or its source.
func readsRecords(cfg *config.Pipeline) bool { return cfg.KeysGiven }

// A recordReader reads JSON lines as the plugin reads the records of a chunk.
type recordReader struct {
	*chunk.Reader
	packed *jsonpack.Buffer
	pieces []byte // of the line so far
}

func newRecordReader(cfg *config.Pipeline) *recordReader {
	return &recordReader{Reader: chunk.NewReader(chunk.Keys{Text: cfg.TextKeys, Source: cfg.SourceKeys, KeepBodies: cfg.KeepRaw}), packed: jsonpack.NewBuffer()}
}

// addAsRecord adds s.line as a record if it is a JSON object, and else as it is.
func (s *Stream) addAsRecord() {
	r := s.records
	r.pieces = append(r.pieces, s.line.Text...)
	if s.line.Partial {
		return
	}
	isJSON := json.Valid(r.pieces)
	s.line.Text = string(r.pieces)
	r.pieces = r.pieces[:0]
	object := strings.TrimSpace(s.line.Text)
	if !isJSON || object[0] != '{' {
		s.assembler.Add(&s.line)
		return
	}
	r.packed.Reset()
	r.packed.EncodeJSON("[0," + object + "]") // the only record of a chunk, with no time
	r.Reset(s.file.name, r.packed.String(), event.ID{})
	record := r.Next()
	record.Pos = s.line.Pos
	if origin, ok := record.Meta.(*event.Origin); ok && origin.Cluster != s.file.cluster {
		origin.Cluster = s.file.cluster // no event has this origin yet
	}
	if record.HasText {
		s.assembler.Add(&record.Line)
		return
	}
	if record.Time.IsZero() {
		record.Time = s.cfg.Parser.Now()
	}
	s.entries.drain()
	s.chain.Textless(&record.Line)
}
