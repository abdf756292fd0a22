package config

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/parser"
)

// Reading is how lines are found in records, and joined into entries.
type Reading struct {
	TextKeys, SourceKeys []accessor.Path
	// KeysGiven says that the user chose one of the two above.
	KeysGiven    bool
	Parser       parser.Options
	TraceTimeout time.Duration
}

var readingOptions = []Option{
	{Name: "text_key", Group: ReadingGroup, Default: "log,message,MESSAGE,msg", List: true,
		Help: "Keys or record accessors (`$properties['log']`); the first that holds text is the line. As a flag, it makes the command read each JSON line as a record",
		set:  into(parsePaths, func(c *Config) *[]accessor.Path { return &c.TextKeys })},
	{Name: "source_keys", Group: ReadingGroup, List: true,
		Default: "stream,path,file,_HOSTNAME,_PID,$kubernetes['namespace_name'],$kubernetes['pod_name'],$kubernetes['container_name']",
		Help:    "Keys or record accessors that, with the tag, tell one log from another. As a flag, it too makes the command read records",
		set:     into(parsePaths, func(c *Config) *[]accessor.Path { return &c.SourceKeys })},
	{Name: "timezone", Group: ReadingGroup,
		Help: "Zone of klog's clock where the runtime's time is missing: `Europe/Berlin`, `+02:00` or `Local`. If unset, the plugin finds each log's zone, and the command takes that of the logs beside it, or else UTC",
		set:  into(parseZone, func(c *Config) **time.Location { return &c.Parser.Location })},
	{Name: "year", Group: ReadingGroup,
		Help: "Year of entries that show none; inferred if unset",
		set:  into(parseYear, func(c *Config) *int { return &c.Parser.Year })},
	{Name: "split_flattened", Group: ReadingGroup, Default: "auto",
		Help: "Split a line at the klog headers inside it: `auto` (if its own has lost its padding), `on` or `off`",
		set:  setSplit},
	{Name: "trace_timeout", Group: ReadingGroup, Default: "5s",
		Help: "How long half an entry waits for its other half, and a stall for another trace",
		set:  into(parsePositiveDuration, func(c *Config) *time.Duration { return &c.TraceTimeout })},
	{Name: "lease_deadline", Group: ReadingGroup, Default: "10s",
		Help: "The renew deadline of leader election, for `lease.deadline_used`",
		set:  into(parsePositiveDuration, func(c *Config) *time.Duration { return &c.Parser.LeaseDeadline })},
}

// Assembly returns the options of an assembler.
func (r *Reading) Assembly() assemble.Options {
	return assemble.Options{Split: assemble.Split(r.Parser.Split), KeepBodies: r.Parser.KeepBodies}
}
