package carry

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A state file of format 1 is a header line and then one format1State in msgpack, with every struct as an array.
const format1Header = "klogtrace state version 1 crc32 %08x"

type format1State struct {
	Fragments []struct {
		Source, Stream, Text           string
		Time                           time.Time
		RuntimeTime, Partial, Overflow bool
		Pos                            int
		Origin                         struct {
			Tag, Stream, Node, Keys string
			Chunk                   event.ID
		}
		Number             string
		Position           position
		Waiting            bool
		NotBefore, Arrived time.Time
	}
	Closed []struct {
		Line        []byte
		ID          event.ID
		Time        time.Time
		Kind, Level string
		Tag, Node   string
	}
	Chunks []struct {
		ID             event.ID
		FirstSeen      int64
		Taken          Ranges
		Carried, Acked bool
	}
}

// readFormat1 returns a file of format 1 as the one change that leads to it.
func readFormat1(file []byte) ([]*savedChange, error) {
	firstLine, body, _ := bytes.Cut(file, []byte("\n"))
	if string(firstLine) != fmt.Sprintf(format1Header, crc32.ChecksumIEEE(body)) {
		return nil, errors.New("its checksum is wrong")
	}
	var state format1State
	if err := msgpack.Unmarshal(body, &state); err != nil {
		return nil, err
	}
	change := new(savedChange)
	var serials changes
	for _, f := range state.Fragments {
		o := f.Origin
		change.Fragments = append(change.Fragments, savedFragment{
			Serial: serials.nextSerial(), Source: f.Source, Stream: f.Stream, Text: f.Text, Time: f.Time, Pos: f.Pos,
			RuntimeTime: f.RuntimeTime, Partial: f.Partial, Overflow: f.Overflow,
			Origin: savedOrigin{Tag: o.Tag, Stream: o.Stream, Node: o.Node, Keys: o.Keys, Chunk: o.Chunk},
			Number: f.Number, Position: f.Position, Waiting: f.Waiting, NotBefore: f.NotBefore, Arrived: f.Arrived,
		})
	}
	for _, e := range state.Closed {
		change.Closed = append(change.Closed, savedEvent{
			Serial: serials.nextSerial(), Line: e.Line, ID: e.ID, Time: e.Time, Kind: e.Kind, Level: e.Level,
			Origin: savedOrigin{Tag: e.Tag, Node: e.Node},
		})
	}
	for _, chunk := range state.Chunks {
		change.Chunks = append(change.Chunks, savedChunk{chunk.ID, chunk.FirstSeen, chunk.Taken, chunk.Carried})
	}
	return []*savedChange{change}, nil
}
