package forward

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A scriptedPeer greets, and answers a PING with what pong makes of it.
type scriptedPeer struct {
	bytes.Buffer
	pong func(ping []string) any
}

func (p *scriptedPeer) Write(message []byte) (int, error) {
	var ping []string
	if err := msgpack.Unmarshal(message, &ping); err != nil {
		return 0, err
	}
	return len(message), msgpack.NewEncoder(&p.Buffer).Encode(p.pong(ping))
}

// A real Fluent Bit checks our side of the handshake, in test/integration.
func TestTheReceiverMustKnowTheKey(t *testing.T) {
	proving := func(key string) func([]string) any {
		return func(ping []string) any {
			return []any{"PONG", true, "", "them", digest(ping[2], "them", "\xff\x00", key)}
		}
	}
	for want, pong := range map[string]func([]string) any{
		"<nil>":          proving("key"),
		"does not prove": proving("another"),
		`"no\x1b"`:       func([]string) any { return []any{"PONG", false, "no\x1b", "", ""} },
		"not the proto":  func([]string) any { return "PONG" },
	} {
		peer := &scriptedPeer{pong: pong}
		// Fluentd sends its nonce as bytes, and Fluent Bit as a string.
		helo := []any{"HELO", map[string]any{"nonce": []byte("\xff\x00"), "auth": "", "keepalive": true}}
		testlog.Must(t, msgpack.NewEncoder(&peer.Buffer).Encode(helo))
		testlog.ExpectContains(t, fmt.Sprint((&identity{sharedKey: "key", hostname: "us"}).shakeHands(peer)), want)
	}
}

func TestAnnouncedSizesAreNotBelieved(t *testing.T) {
	for _, greeting := range []string{"\xdd\xff\xff\xff\xff", "\x92\xdb\xff\xff\xff\xff", "\x92\xa4HELO\xdf\xff\xff\xff\xff", "HTTP/1.1 400 Bad Request\r\n"} {
		conn := struct {
			io.Reader
			io.Writer
		}{strings.NewReader(greeting), io.Discard}
		testlog.Expect(t, greeting, (&identity{sharedKey: "key"}).shakeHands(conn), error(errNoHandshake))
		if readAck(strings.NewReader(greeting), "id") == nil {
			t.Errorf("%q passes for an ack", greeting)
		}
	}
}
