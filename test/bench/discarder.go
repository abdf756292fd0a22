package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

// A discarder answers as Loki and Elasticsearch do, and only counts the records.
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
	switch {
	case strings.HasSuffix(r.URL.Path, "/_bulk"):
		records := bytes.Count(body, []byte("\n")) / 2
		d.records.Add(int64(records - countDerived(body)))
		items := strings.Repeat(`{"create":{"status":201}},`, records)
		w.Header().Set("Content-Type", "application/json")
		reply := `{"errors":false,"items":[` + strings.TrimSuffix(items, ",") + `]}`
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = io.WriteString(w, reply)
		return
	case r.Header.Get("Content-Type") == "application/x-protobuf":
		body, _ = s2.Decode(nil, body)
		d.records.Add(int64(bytes.Count(body, []byte(`{"time":"`)) - countDerived(body)))
	case r.Method == http.MethodPost:
		var push struct {
			Streams []struct{ Values []json.RawMessage }
		}
		_ = json.Unmarshal(body, &push)
		for _, stream := range push.Streams {
			d.records.Add(int64(len(stream.Values)))
		}
	}
	w.WriteHeader(http.StatusNoContent)
}
