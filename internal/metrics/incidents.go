package metrics

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// The live diagnosis, and its notifications.
var (
	openIncidents = plain(gauge, "klogtrace_open_incidents", "Incidents that are going on. One that another has caused is a symptom.",
		"cluster", "cause", "severity", "subject", "symptom")
	DiagnosisSkipped = plain(counter, "klogtrace_diagnosis_skipped_events_total", "Events that were shipped, but left out of the live diagnosis.", "reason")
	Notifications    = plain(counter, "klogtrace_notifications_total", "Attempts to notify: sent, failed and to be tried again, or dropped.", "receiver", "outcome")
)

// ShowIncidents replaces the incidents that are shown as open. One that is found in a backlog is left out.
func (s *Set) ShowIncidents(open []*diagnose.Incident, now time.Time) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := make(map[incidentKey]string)
	for _, inc := range open {
		key := incidentKey{inc.Cluster, inc.ID}
		if s.incidents[key] != "" || now.Sub(inc.End.UTC()) <= config.OldestLiveEvidence {
			shown[key] = labelsOfIncident(inc)
		}
	}
	s.incidents = shown
}

type incidentKey struct{ cluster, id string }

func labelsOfIncident(inc *diagnose.Incident) string {
	symptom := ""
	if inc.CausedBy != "" {
		symptom = "true"
	}
	values := []string{cleanLabel(inc.Cluster), string(inc.Cause), string(inc.Severity), cleanLabel(inc.Subject), symptom}
	return strings.Join(definitions[openIncidents].pairs(values), ",")
}

// writeIncidents is apart from the families, whose series outlast what they count.
func (s *Set) writeIncidents(out *bytes.Buffer) {
	counts := make(map[string]float64)
	for _, labels := range s.incidents {
		counts[labels]++
	}
	for _, labels := range slices.Sorted(maps.Keys(counts)) {
		writeSample(out, definitions[openIncidents].name, []string{labels}, counts[labels])
	}
}
