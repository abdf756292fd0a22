//go:build integration

package integration

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/sink/registry"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
)

const receiverConfig = `[SERVICE]
    Flush 0.2
    Grace 1
[INPUT]
    Name          forward
    Listen        127.0.0.1
    Port          %s
    Shared_Key    sesame
    Self_Hostname aggregator
    %s
[OUTPUT]
    Name   stdout
    Match  *
    Format json_lines
`

func TestForwardWithASharedKey(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for users, right := range map[string]string{"": "", "Security.Users agent hush": " username agent password hush"} {
			address := testlog.FreeAddress(t)
			_, port, _ := net.SplitHostPort(address)
			receiver := binary.Start(t, t.TempDir(), testlog.WriteFile(t, "receiver.conf", fmt.Sprintf(receiverConfig, port, users)))
			receiver.Await("the start", func() bool { return receiver.Starts() > 0 })
			open := func(options string) *sinktest.Sink {
				return sinktest.Open(t, registry.New, strings.Fields("sink forward url tcp://"+address+" "+options)...)
			}
			batch := sinktest.Cluster()
			testlog.ExpectContains(t, open("").Try(batch[:1]), "set shared_key")
			testlog.ExpectContains(t, open("").Try(sinktest.Parse(sinktest.Head+strings.Repeat("x", 900_000))), "set shared_key")
			testlog.ExpectContains(t, open("shared_key wrong"+right).Try(batch), "check shared_key")
			if users != "" {
				testlog.ExpectContains(t, open("shared_key sesame username agent password wrong").Try(batch), "username and password")
			}
			testlog.Expect(t, "pending", len(batch.Pending()), len(batch))

			target := open("shared_key sesame" + right)
			testlog.Expect(t, "trouble", target.Try(batch[:100])+target.Try(batch), "")
			received := func() int { return strings.Count(receiver.Log(), `"id":"`) }
			receiver.Await("the events", func() bool { return received() >= len(batch) })
			receiver.Stop()
			testlog.Expect(t, "received", received(), len(batch))
		}
	})
}
