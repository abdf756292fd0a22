package report

import (
	"cmp"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

func (c *Cluster) take(found *diagnose.Result) {
	c.found = found
	c.Health = found.Health
	c.FailedKnown = found.Seen.Audit || found.Seen.HTTPLines
	c.SlowKnown = c.FailedKnown || found.Seen.RequestTraces || found.Seen.TracesByDefault
}

// badness orders clusters. One whose health is unknown needs a look before a healthy one does.
func (c *Cluster) badness() int {
	if c.Health == diagnose.HealthUnknown {
		return 1
	}
	return 2*diagnose.Severity(c.Health).Rank() + min(len(ongoing(c.found.Incidents)), 1)
}

// joinClusters puts what was found in each cluster into the report's lists.
func (r *Report) joinClusters() {
	slices.SortStableFunc(r.Clusters, func(a, b *Cluster) int { return cmp.Compare(b.badness(), a.badness()) })
	r.Health = diagnose.HealthUnknown
	if len(r.Clusters) > 0 {
		r.Health = r.Clusters[0].Health
	}
	if len(r.Clusters) == 1 {
		r.Version = r.Clusters[0].found.Seen.Version
	}
	for _, c := range r.Clusters {
		r.addFindings(c)
	}
	if len(r.Clusters) > 1 {
		slices.SortStableFunc(r.Incidents, func(a, b *diagnose.Incident) int { return cmp.Compare(urgency(b), urgency(a)) })
	}
	for i, inc := range r.Incidents {
		r.numbers[incidentKey{inc.Cluster, inc.ID}] = i + 1
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return a.Time.Compare(b.Time) })
	slices.SortStableFunc(r.UnrecognisedErrors, func(a, b ErrorPattern) int { return cmp.Compare(b.Count, a.Count) })
	r.clockDoubts = r.sentencesOf(func(found *diagnose.Result) []string { return found.ClockDoubts })
	r.notSeen = r.sentencesOf(func(found *diagnose.Result) []string { return found.BlindSpots })
}

func (r *Report) addFindings(c *Cluster) {
	r.Incidents = append(r.Incidents, c.found.Incidents...)
	r.Silenced += c.found.Silenced
	r.SilencedLines += c.found.SilencedLines
	r.Sampled = r.Sampled || c.found.Sampled
	for _, omitted := range c.found.Omitted {
		r.noteLeftOut("incidents", omitted)
	}
	for _, change := range c.found.Changes {
		r.Changes = append(r.Changes, Change{change, c.Name})
	}
	r.noteLeftOut("changes", c.found.ChangesLeftOut)
	for _, pattern := range c.found.UnrecognisedErrors {
		r.UnrecognisedErrors = append(r.UnrecognisedErrors, ErrorPattern{pattern, c.Name})
	}
}

// urgency ranks the incidents of several clusters as an engine does those of one. Symptoms come last.
func urgency(inc *diagnose.Incident) int {
	switch {
	case inc.CausedBy != "":
		return 0
	case inc.State == diagnose.Ongoing:
		return 2*inc.Severity.Rank() + 1
	}
	return 2 * inc.Severity.Rank()
}

// sentencesOf gives each sentence of the results once, and names its clusters unless all have it.
func (r *Report) sentencesOf(pick func(*diagnose.Result) []string) (sentences []string) {
	if !r.UnderstoodAnything() {
		return nil
	}
	clustersOf := map[string][]string{}
	for _, c := range r.Clusters {
		for _, sentence := range pick(c.found) {
			if clustersOf[sentence] == nil {
				sentences = append(sentences, sentence)
			}
			clustersOf[sentence] = append(clustersOf[sentence], OrUnnamed(c.Name))
		}
	}
	for i, sentence := range sentences {
		if names := clustersOf[sentence]; len(names) < len(r.Clusters) {
			sentences[i] = "In " + listSome(names, 3) + ": " + sentence
		}
	}
	return sentences
}

// ongoing returns the roots above a notice that are still going on.
func ongoing(incidents []*diagnose.Incident) []*diagnose.Incident {
	return only(incidents, func(inc *diagnose.Incident) bool {
		return inc.CausedBy == "" && inc.Severity != diagnose.Notice && inc.State == diagnose.Ongoing
	})
}

func only[Item any](items []Item, fits func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !fits(item) })
}

// known says which counts some logs can give.
type known struct{ slow, failed bool }

func (r *Report) knownIn(cluster string) known {
	c := r.Clusters[slices.IndexFunc(r.Clusters, func(c *Cluster) bool { return c.Name == cluster })]
	return known{c.SlowKnown, c.FailedKnown}
}

func (r *Report) knownEverywhere() known {
	all := known{len(r.Clusters) > 0, len(r.Clusters) > 0}
	for _, c := range r.Clusters {
		all = known{all.slow && c.SlowKnown, all.failed && c.FailedKnown}
	}
	return all
}

// WhySlowUnknown says why the count of slow requests cannot be trusted, or returns "".
func (r *Report) WhySlowUnknown() string {
	switch {
	case r.knownEverywhere().slow:
		return ""
	case slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return c.SlowKnown }):
		return "some clusters have no traces and no audit log"
	}
	return "there are no traces and no audit log"
}
