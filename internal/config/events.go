package config

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// Events is which events are kept, and what they hold.
type Events struct {
	KeepRaw bool
	Server  string

	Kinds, ExcludeKinds []string
	MinLevel            int // an index into Levels
	AuditKeep           AuditKeep
	MinDuration         time.Duration

	Attributes []parser.Field
	Dropped    event.Dropped
	Redaction  Redaction
	RedactKey  Secret
	// RedactKeyIsRandom says that the user gave no key, and this process made one up.
	RedactKeyIsRandom bool
}

// Levels are the known levels, lowest first.
var Levels = []string{"info", "warning", "error", "fatal"}

var eventOptions = []Option{
	{Name: "keep_raw", Group: FilterGroup, Default: "off", Switch: true,
		Help: "Put the entry's lines in `raw` even when it has no `problem`. This includes the request and response bodies of audit records, which hold Secrets",
		set:  setKeepRaw},
	{Name: "default_server", Group: FilterGroup,
		Help: "The `server` of entries whose record, prefix and path name none",
		set:  into(anyText, func(c *Config) *string { return &c.Server })},
	{Name: "kinds", Group: FilterGroup, List: true,
		Help: "Keep only these kinds, as `trace,stall`",
		set:  into(parseKinds, func(c *Config) *[]string { return &c.Kinds })},
	{Name: "exclude_kinds", Group: FilterGroup, List: true,
		Help: "Drop these kinds",
		set:  into(parseKinds, func(c *Config) *[]string { return &c.ExcludeKinds })},
	{Name: "min_level", Group: FilterGroup,
		Help: "Drop levels below `info`, `warning`, `error` or `fatal`. Level `unknown`, which crashes have, is kept",
		set:  into(indexIn(Levels...), func(c *Config) *int { return &c.MinLevel })},
	{Name: "audit_keep", Group: FilterGroup, Default: "all", List: true,
		Help: "Audit records to keep: `all`, or a list of `slow` (over 500 ms) and `failed` (status 401, 429 or 5xx). With both, refusals and changes are kept too, and `audit_summary` events count the rest. Damaged ones are always kept, and metrics count every record",
		set:  into(parseAuditKeep, func(c *Config) *AuditKeep { return &c.AuditKeep })},
	{Name: "min_duration", Group: FilterGroup,
		Help: "Drop traces shorter than this, as `1s`",
		set:  into(parseDuration, func(c *Config) *time.Duration { return &c.MinDuration })},

	{Name: "attributes", Group: ShapingGroup, List: true,
		Help: "Names and values for the key `attributes` of every event, as `cluster=prod,env=eu`",
		set:  into(parseAttributes, func(c *Config) *[]parser.Field { return &c.Attributes })},
	{Name: "drop_keys", Group: ShapingGroup, List: true,
		Help: "Keys or accessors to leave out of events, as `pid,$request['user_agent']`; any but `id`, `time` and `kind`",
		set:  into(parseDropped, func(c *Config) *event.Dropped { return &c.Dropped })},
	{Name: "redact", Group: ShapingGroup, List: true,
		Help: "Values to replace with stable stand-ins: a list of `users`, `ips` and `secret_names`, or `all`, which also takes namespaces, objects, hosts, domains and your own clients",
		set:  into(parseRedaction, func(c *Config) *Redaction { return &c.Redaction })},
	{Name: "redact_key", Group: ShapingGroup, secret: true,
		Help: "Secret from which stand-ins are derived. Give every agent of a fleet the same one. Without it the key is random: new for each run of the command, and kept in `state_dir` by the plugin",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.RedactKey })},
}

// randomKey is one for the whole process, so that stand-ins agree across its outputs and reloads.
var randomKey = sync.OnceValue(rand.Text)

// ensureRedactKey gives redaction a key that nobody can guess, if the user gave none.
func (e *Events) ensureRedactKey() {
	if e.Redaction.Any() && e.RedactKey == "" {
		e.RedactKey = Secret(randomKey())
		e.RedactKeyIsRandom = true
	}
}
