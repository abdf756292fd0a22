package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// postLifetime is how long a webhook is tried. The text has the incident's own times, so a late one misleads nobody.
const postLifetime = time.Hour

// A webhookPost is the JSON that notify_url gets. Slack and Mattermost show Text, and ignore the rest.
type webhookPost struct {
	Text       string              `json:"text"`
	Transition diagnose.Transition `json:"transition,omitempty"`
	Node       string              `json:"node,omitempty"`
	Incident   *diagnose.Incident  `json:"incident,omitempty"`
}

func keyOf(inc *diagnose.Incident) string { return inc.Cluster + "/" + inc.ID }

func (n *Notifier) updateWebhook(open, ended []*diagnose.Incident, now time.Time) {
	gone := maps.Clone(n.Told)
	for _, inc := range open {
		told := n.Told[keyOf(inc)]
		delete(gone, keyOf(inc))
		switch {
		case !isWorthTelling(inc, now):
		case told == nil:
			n.tellWebhook(diagnose.Opened, inc, now)
		case inc.Severity.Rank() > told.Severity.Rank():
			n.tellWebhook(diagnose.Worsened, inc, now)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		last := *gone[key]
		if i := slices.IndexFunc(ended, func(inc *diagnose.Incident) bool { return keyOf(inc) == key }); i >= 0 {
			last = *ended[i]
		}
		last.State = diagnose.Over
		n.tellWebhook(diagnose.Ended, &last, now)
		delete(n.Told, key)
	}
}

func (n *Notifier) tellWebhook(transition diagnose.Transition, inc *diagnose.Incident, now time.Time) {
	n.Told[keyOf(inc)] = inc
	text := words{inc}.announcement(transition, n.env.Node)
	n.post(webhook, "", webhookPost{Text: text, Transition: transition, Node: n.env.Node, Incident: inc}, now.Add(postLifetime))
}
