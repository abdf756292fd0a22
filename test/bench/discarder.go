package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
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

func (d *discarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short body shows in the count
	if r.Header.Get("Content-Type") == "application/x-protobuf" {
		body, _ = s2.Decode(nil, body)
		d.records.Add(int64(bytes.Count(body, []byte(`{"time":"`)) - countDerived(body)))
	} else {
		d.records.Add(int64(bytes.Count(body, []byte(`"{\"log\":`)))) // as Fluent Bit's own output writes a line
	}
	w.WriteHeader(http.StatusNoContent)
}
