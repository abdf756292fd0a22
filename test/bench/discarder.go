package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/klogtrace/klogtrace/internal/sink/pack"
	"github.com/klogtrace/klogtrace/internal/sink/protofield"
)

// A discarder answers as Loki does, and only counts the records.
type discarder struct {
	*httptest.Server
	records atomic.Int64
}

func startDiscarder() *discarder {
	d := new(discarder)
	d.Server = httptest.NewServer(d)
	return d
}

// countDerived counts the events that stand for no entry, and that no stock pipeline has.
func countDerived(events []byte) int {
	return bytes.Count(events, []byte(`"kind":"stall"`)) + bytes.Count(events, []byte(`"kind":"incident"`))
}

// countEntries counts the events of one of our pushes that stand for an entry of the log.
func countEntries(body []byte) (count int64) {
	const firstField = 1 // a request's one stream, and that stream's labels
	request, _ := s2.Decode(nil, body)
	stream := protofield.Bytes(request, firstField)
	_, _, labelBytes := protowire.ConsumeField(stream)
	for line, _, rest := pack.CutEntry(stream[max(labelBytes, 0):]); line != nil; line, _, rest = pack.CutEntry(rest) {
		count += int64(1 - countDerived(line))
	}
	return count
}

func (d *discarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short body shows in the count
	if r.Header.Get("Content-Type") == "application/x-protobuf" {
		d.records.Add(countEntries(body))
	} else {
		d.records.Add(int64(bytes.Count(body, []byte(`"{\"log\":`)))) // as Fluent Bit's own output writes a line
	}
	w.WriteHeader(http.StatusNoContent)
}
