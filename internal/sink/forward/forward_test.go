package forward

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func construct(cfg *config.Delivery, _ *slog.Logger) (sink.Sink, error) {
	return New(&cfg.Target, &cfg.Forward)
}

// An aggregator takes one packed message on each connection.
type aggregator struct {
	mu    sync.Mutex
	lines strings.Builder
	reply func(chunk string) any // nil for none
}

func (a *aggregator) listen(t *testing.T, wrap func(net.Listener) net.Listener) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testlog.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for wrapped := wrap(listener); ; {
			conn, err := wrapped.Accept()
			if err != nil {
				return
			}
			a.take(t, conn)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func (a *aggregator) take(t *testing.T, conn net.Conn) {
	var message struct {
		Tag     string
		Entries []byte
		Options map[string]any
	}
	if msgpack.NewDecoder(conn).Decode(&message) != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for dec := msgpack.NewDecoder(bytes.NewReader(message.Entries)); ; {
		var entry struct {
			Time   msgpack.RawMessage
			Record map[string]any
		}
		if dec.Decode(&entry) != nil {
			break
		}
		at := time.Unix(int64(binary.BigEndian.Uint32(entry.Time[2:])), int64(binary.BigEndian.Uint32(entry.Time[6:])))
		testlog.Expect(t, "tag and time", message.Tag+at.UTC().Format(time.RFC3339Nano), "tag"+entry.Record["time"].(string))
		_ = json.NewEncoder(&a.lines).Encode(entry.Record)
	}
	if a.reply == nil {
		_, _ = conn.Read(make([]byte, 1))
	} else if reply, err := msgpack.Marshal(a.reply(message.Options["chunk"].(string))); err == nil {
		_, _ = conn.Write(reply)
	}
}

func plain(l net.Listener) net.Listener { return l }

func TestForward(t *testing.T) {
	cert := testlog.NewCertificate(t)
	for scheme, wrap := range map[string]func(net.Listener) net.Listener{
		"tcp": plain, "tls": func(l net.Listener) net.Listener { return tls.NewListener(l, cert.Server()) },
	} {
		a := &aggregator{reply: func(chunk string) any { return map[string]string{"ack": chunk} }}
		s := sinktest.Open(t, construct, "sink", "forward", "url", scheme+"://"+a.listen(t, wrap), "ca_file", map[string]string{"tls": cert.CertFile}[scheme])
		items := sinktest.Cluster()
		// The second send finds its connection closed.
		testlog.Expect(t, scheme, s.Try(items[:100])+s.Try(items[100:]), "")
		a.mu.Lock()
		testlog.ExpectSame(t, testlog.Events(t, a.lines.String()), testlog.Events(t, items.Lines()))
		a.mu.Unlock()
	}
}

func TestForwardNeedsItsAck(t *testing.T) {
	for want, reply := range map[string]func(string) any{
		"raise timeout": nil,
		"not the ack":   func(string) any { return map[string]string{"ack": "another"} },
		"shared key":    func(string) any { return []any{"HELO", map[string]string{"nonce": "n"}} },
	} {
		items, limit := sinktest.Parse(sinktest.Head+"x"), map[bool]string{true: "100ms", false: "1m"}[reply == nil]
		s := sinktest.Open(t, construct, "sink", "forward", "url", "tcp://"+(&aggregator{reply: reply}).listen(t, plain), "timeout", limit)
		err := s.Send(t.Context(), items)
		testlog.ExpectContains(t, fmt.Sprint(err), want)
		sinktest.ExpectKind(t, err, sink.ErrUnreachable)
		testlog.Expect(t, want, items.Outcomes(), "P")
	}
}

func TestTimesPastThe32BitsDoNotWrap(t *testing.T) {
	for year, want := range map[int]int{1969: 1970, 2026: 2026, 2105: 2105, 2107: 2106, 2261: 2106} {
		seconds := eventTime(time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)) >> 32
		testlog.Expect(t, fmt.Sprint(year), time.Unix(int64(seconds), 0).UTC().Year(), want)
	}
}
