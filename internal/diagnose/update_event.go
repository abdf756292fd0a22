package diagnose

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// The end of an incident has the level of its severity too, so min_level leaves none open.
var levels = map[Severity]string{Notice: parser.LevelInfo, Degraded: parser.LevelWarning, Outage: parser.LevelError}

// Event returns the event of kind incident that tells of the update. The caller sets its Origin.
// The agent goes into its id, and the node into the incident. Both may be "".
func (u Update) Event(agent, node string) *event.Event {
	inc := u.Incident
	transition := string(u.Transition)
	// An incident has no value that JSON lacks.
	object, _ := json.Marshal(struct {
		Transition string `json:"transition"`
		Node       string `json:"node,omitempty"`
		*Incident
	}{transition, node, inc})

	parsed := &parser.Event{
		Time: u.Time.UTC(), Kind: event.KindIncident, Level: levels[inc.Severity],
		Message: strings.ToUpper(transition[:1]) + transition[1:] + ": " + inc.Summary(),
	}
	if len(inc.Servers) > 0 {
		parsed.Server = inc.Servers[0]
	}
	id := event.Hash(event.KindIncident, fmt.Appendln(nil, agent, node, inc.Cluster, inc.ID, transition, u.Time.UnixNano()))
	return &event.Event{Event: parsed, ID: id, Incident: string(object)}
}
