package live

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// The end of an incident has the level of its severity too, so min_level leaves none open.
var levels = map[diagnose.Severity]string{
	diagnose.Notice:   parser.LevelInfo,
	diagnose.Degraded: parser.LevelWarning,
	diagnose.Outage:   parser.LevelError,
}

// eventOf returns the event of kind incident that tells of an update.
func (env *Env) eventOf(update diagnose.Update) *event.Event {
	inc := update.Incident
	transition := string(update.Transition)
	// An incident has no value that JSON lacks.
	object, _ := json.Marshal(struct {
		Transition string `json:"transition"`
		Node       string `json:"node,omitempty"`
		*diagnose.Incident
	}{transition, env.Node, inc})

	parsed := &parser.Event{
		Time: update.Time.UTC(), Kind: event.KindIncident, Level: levels[inc.Severity],
		Message: strings.ToUpper(transition[:1]) + transition[1:] + ": " + inc.Summary(),
	}
	if len(inc.Servers) > 0 {
		parsed.Server = inc.Servers[0]
	}
	id := event.Hash(event.KindIncident, fmt.Appendln(nil, env.Agent, env.Node, inc.Cluster, inc.ID, transition, update.Time.UnixNano()))
	return &event.Event{Event: parsed, ID: id, Incident: string(object), Origin: env.Clusters.originOf(inc.Cluster)}
}
