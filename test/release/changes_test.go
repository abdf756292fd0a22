package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// addedKeys are the keys that events have gained since the release, as dotted paths.
var addedKeys = []string{"server", "trouble", "stall.requests"}

// removedKeys are those that they have lost.
var removedKeys = []string{"stall.traces"}

// changedDefaults are what the help now shows for some flags. Those that show none work theirs out from the input.
var changedDefaults = map[string]string{"--stream-rate": "1000K", "--total-rate": "3900K", "--timezone": "", "--since": ""}

// A change is one way in which an event may differ from the release's.
type change struct {
	why string
	// applies is given the released event and today's, which is nil if no event has that id.
	applies func(released, today testlog.Event) bool
	// keys are the paths that may then differ. Without any, the event may be missing.
	keys []string
}

// changes are the allowed differences. Each must apply to some event.
var changes = []change{
	{
		why: "the id of a line that comes before any precise time holds the host's name, or two hosts would give it one id",
		applies: func(released, _ testlog.Event) bool {
			return released.Get("level") == "unknown" && strings.HasPrefix(released.Get("time"), pinnedOn)
		},
	},
	{
		why: "a line that says what failed gains a kind, and may gain fields",
		applies: func(released, today testlog.Event) bool {
			return released.Get("kind") == "log" && today["trouble"] != nil
		},
		keys: []string{"kind", "fields.wanted", "fields.current"},
	},
	{
		why: "a line about a process's life gains a kind and fields",
		applies: func(released, today testlog.Event) bool {
			return released.Get("kind") == "log" && slices.Contains([]string{"flag", "process_start", "shutdown", "unclean_restart"}, today.Get("kind"))
		},
		keys: []string{"kind", "fields"},
	},
	{
		why:     "a webhook's reason for a denial can quote the object",
		applies: func(released, _ testlog.Event) bool { return released.Get("kind") == "webhook_denial" },
		keys:    []string{"message"},
	},
	{
		why: "a line of etcd or kine has a time of its own, so its id no longer rests on its place",
		applies: func(released, _ testlog.Event) bool {
			message := released.Get("message")
			return strings.HasPrefix(message, `{"level":`) || strings.HasPrefix(message, `time="`)
		},
	},
	{
		why: "a list of health checks gains its last line",
		applies: func(released, _ testlog.Event) bool {
			message := released.Get("message")
			return strings.HasPrefix(message, "[+]ping ok\n") || message == "healthz check failed"
		},
	},
	{
		why: "a list also decodes, converts and decrypts, so its time is not known to be etcd's",
		applies: func(released, today testlog.Event) bool {
			isList := strings.HasPrefix(cmp.Or(released.Get("cause.step"), released.Get("trace.name")), "List")
			return isList && released.Get("cause.class") == "etcd" && today.Get("cause.class") == "storage"
		},
		keys: []string{"cause.class", "message"},
	},
	{
		why: "three lists alone no longer make a stall",
		applies: func(released, _ testlog.Event) bool {
			return released.Get("stall.traces") == "3" && released.Get("stall.leader_leases") == "0"
		},
	},
	{
		why:     "a stall's message counts requests, which before 1.26 are fewer than its blocks",
		applies: func(released, _ testlog.Event) bool { return released.Get("kind") == "stall" },
		keys:    []string{"message"},
	},
}
