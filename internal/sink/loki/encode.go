package loki

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink/pack"
	"github.com/klogtrace/klogtrace/internal/sink/protofield"
	"github.com/klogtrace/klogtrace/internal/sink/push"
)

// The field numbers of a push request, each named by its message and its field. Package pack has those of an entry.
const (
	requestStreams = 1
	streamLabels   = 1
	entryMetadata  = 3
	pairName       = 1
	pairValue      = 2
)

// appendProtobuf appends the request as one Snappy block. It compresses only the entries whose pack it lacks a part of.
func (st *stream) appendProtobuf(dst []byte) []byte {
	compressed := push.NewBuffer()
	defer compressed.Release()
	var blocks [][]byte
	for rest := st.entries; len(rest) > 0; {
		loose := 0
		for loose < len(rest) && !startsWithWholePack(rest[loose:]) {
			loose++
		}
		if loose == 0 {
			blocks = append(blocks, rest[0].pack.Block)
			rest = rest[rest[0].pack.Events:]
			continue
		}
		start := len(compressed.Bytes)
		compressed.Bytes = appendBlock(compressed.Bytes, rest[:loose])
		blocks = append(blocks, compressed.Bytes[start:])
		rest = rest[loose:]
	}
	labels := protofield.AppendString(nil, streamLabels, st.selector)
	head := protowire.AppendTag(nil, requestStreams, protowire.BytesType)
	head = protowire.AppendVarint(head, uint64(len(labels)+pack.Size(blocks...)))
	return pack.AppendJoined(dst, slices.Insert(blocks, 0, pack.AppendBlock(nil, append(head, labels...)))...)
}

func startsWithWholePack(entries []entry) bool {
	p := entries[0].pack
	if p == nil || p.Events > len(entries) || entries[p.Events-1].pack != p {
		return false
	}
	return !slices.ContainsFunc(entries[:p.Events], func(e entry) bool { return e.pack != p })
}

func appendBlock(dst []byte, entries []entry) []byte {
	plain := push.NewBuffer()
	defer plain.Release()
	var metadata, pair []byte
	for _, e := range entries {
		metadata = metadata[:0]
		for _, p := range e.metadata {
			pair = protofield.AppendString(pair[:0], pairName, p.name)
			pair = protofield.AppendString(pair, pairValue, p.value)
			metadata = protofield.AppendBytes(metadata, entryMetadata, pair)
		}
		plain.Bytes, _ = pack.AppendEntry(plain.Bytes, e.line, e.item.Time, metadata)
	}
	return pack.AppendBlock(dst, plain.Bytes)
}

func (st *stream) appendJSON(b []byte) []byte {
	b = append(b, `{"streams":[{"stream":`...)
	b = appendPairsJSON(b, st.labels)
	b = append(b, `,"values":[`...)
	for i, e := range st.entries {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(append(b, `["`...), e.item.Time.UnixNano(), 10)
		b = rawjson.AppendString(append(b, `",`...), string(e.line))
		if len(e.metadata) > 0 {
			b = appendPairsJSON(append(b, ','), e.metadata)
		}
		b = append(b, ']')
	}
	return append(b, "]}]}"...)
}

func appendPairsJSON(b []byte, pairs []pair) []byte {
	b = append(b, '{')
	for i, p := range pairs {
		if i > 0 {
			b = append(b, ',')
		}
		b = rawjson.AppendString(b, p.name)
		b = rawjson.AppendString(append(b, ':'), p.value)
	}
	return append(b, '}')
}
