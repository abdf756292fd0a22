package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// A Suspect is a client whose requests go with the trouble. That is a correlation, and no proof.
type Suspect struct {
	observe.Client
	Why string `json:"why"`
	// Weight says how much Why rests on. A later reason replaces an earlier one that rests on no more.
	Weight int `json:"-"`
	// Proof is the entry that Why speaks of, or nil.
	Proof *observe.Entry `json:"-"`
}

// Is reports whether a client is the suspect, or one of its replicas.
func (s *Suspect) Is(c observe.Client) bool {
	return s.Component == c.Component && (s.User == "" || c.User == "" || s.User == c.User)
}

func requestsOf(findings []*Finding) (requests []*Request) {
	for _, f := range findings {
		if f.Request != nil && !f.Request.Internal {
			requests = append(requests, f.Request)
		}
	}
	return requests
}

func countRequests(requests []*Request) (count int) {
	for _, r := range requests {
		count += r.Count
	}
	return count
}

func spanOf(findings []*Finding) (all observe.Span) {
	for _, f := range findings {
		all = all.Join(f.Span)
	}
	return all
}

// mainClients are those that made a share of some requests.
func mainClients(requests []*Request, least float64, noun string) (suspects []Suspect) {
	total := countRequests(requests)
	for _, own := range observe.Groups(requests, func(r *Request) observe.Client { return r.Client().Replicas() }) {
		count := countRequests(own)
		why := fmt.Sprintf("made %d of the %d %ss", count, total, noun)
		if total == 1 {
			why = "made the one " + noun
		}
		if float64(count) >= max(least*float64(total), 1) {
			suspects = append(suspects, Suspect{Client: own[0].Client(), Why: why, Weight: count})
		}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.Weight, a.Weight) })
	return suspects
}

// ownClients returns the rule for a cause whose requests are their own clients' fault.
func ownClients(noun string) func(*Scene, []*Finding) []Suspect {
	return func(_ *Scene, findings []*Finding) []Suspect {
		return mainClients(requestsOf(findings), limit.Notable, noun)
	}
}

// loadMakers are the clients that may have overloaded the store or the server.
func loadMakers(s *Scene, findings []*Finding) []Suspect {
	if findings[0].Scattered {
		return nil
	}
	byClient := requestsOf(observe.Only(findings, func(f *Finding) bool { return f.ByClient }))
	return slices.Concat(mainClients(byClient, limit.Notable, "large read"), leadingListers(s, findings), surgingClients(s, findings))
}

// leadingListers are the clients whose lists keep beginning just before others
// start to wait. A list that is known to be large needs to do so only once.
func leadingListers(s *Scene, findings []*Finding) (suspects []Suspect) {
	const lead = 3 * time.Second
	isList := func(r *Request) bool { return r.Verb == "LIST" || r.Verb == "DELETECOLLECTION" }
	others := observe.Only(findings, func(f *Finding) bool { return f.Request != nil && !isList(f.Request) })
	stalls := observe.Only(observe.Runs(others, limit.StallGap), func(run observe.Run[*Finding]) bool {
		return len(run.Items) >= 2 || run.Items[0].weight() >= 2
	})
	var leading []*Request // one for each stall and client
	for _, run := range stalls {
		lists := observe.Only(observe.Between(s.Requests, observe.EndingAt(run.Start, lead), startOf), func(r *Request) bool { return isList(r) && r.Slow })
		for _, own := range observe.Groups(lists, (*Request).Client) {
			leading = append(leading, largest(own))
		}
	}
	for _, own := range observe.Groups(leading, (*Request).Client) {
		list := largest(own)
		what := list.Resource
		if list.Listed() > 0 {
			what = fmt.Sprintf("%d %s", list.Listed(), list.Resource)
		}
		suspect := Suspect{Client: list.Client(), Weight: len(own), Proof: &list.Telling().Entry}
		switch {
		case float64(len(own)) < limit.Most*float64(len(stalls)):
			continue
		case len(own) >= 2:
			suspect.Why = fmt.Sprintf("its list of %s began just before %d of the %d stalls", what, len(own), len(stalls))
		case list.Listed() > limit.LargeListObjects:
			suspect.Why = fmt.Sprintf("its list of %s began just before a stall", what)
		default:
			continue
		}
		suspects = append(suspects, suspect)
	}
	return suspects
}

func largest(lists []*Request) *Request {
	return slices.MaxFunc(lists, func(a, b *Request) int { return cmp.Compare(a.Listed(), b.Listed()) })
}

// surgingClients are those that made much of the traffic during the findings, and far less before them.
func surgingClients(s *Scene, findings []*Finding) (suspects []Suspect) {
	const fewest, much = 50, 0.3
	during := spanOf(findings)
	first := max(observe.StepOf(during.Start), observe.StepOf(s.Now.Start.Add(-limit.LookBack)))
	earlier := first - int64(limit.HarmWindow/limit.Step)
	now, total := s.Plane.LargeLoads(first, observe.StepOf(during.End), much, requestsIn)
	totalBefore := s.Plane.TotalLoad(earlier, first-1, requestsIn)
	if min(total, totalBefore) < fewest {
		return nil
	}
	for _, l := range now {
		share := float64(l.Requests) / float64(total)
		shareBefore := float64(s.Plane.LoadBetween(l.Client, earlier, first-1).Requests) / float64(totalBefore)
		if share >= limit.Surge*shareBefore && l.Requests >= fewest {
			why := fmt.Sprintf("made %.0f%% of all requests, against %.0f%% just before", 100*share, 100*shareBefore)
			suspects = append(suspects, Suspect{Client: l.Client, Why: why, Weight: l.Requests})
		}
	}
	return suspects
}

func requestsIn(l *observe.Load) int { return l.Requests }

func sumOf(loads []*observe.Load, measure func(*observe.Load) int) (sum int) {
	for _, l := range loads {
		sum += measure(l)
	}
	return sum
}

// pauseSuspect puts the quickest test of a suspect before some advice.
func pauseSuspect(next string) func(Case) string {
	return func(c Case) string {
		if len(c.Suspects) == 0 {
			return ""
		}
		return "See whether it ends when " + c.Suspects[0].Name() + " is paused. " + next
	}
}

// flowSchemaFor returns, on one line, a FlowSchema that puts a user in the smallest of the standard priority levels.
// It is "" if the user's name could not safely be pasted.
func flowSchemaFor(user string) string {
	isSafe := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(":.-_@", r)
	}
	if user == "" || strings.ContainsFunc(user, func(r rune) bool { return !isSafe(r) }) {
		return ""
	}
	return `{"apiVersion":"flowcontrol.apiserver.k8s.io/v1","kind":"FlowSchema","metadata":{"name":"hold-back"},"spec":{"matchingPrecedence":500,` +
		`"priorityLevelConfiguration":{"name":"catch-all"},"rules":[{"subjects":[{"kind":"User","user":{"name":"` + user + `"}}],` +
		`"resourceRules":[{"verbs":["*"],"apiGroups":["*"],"resources":["*"],"namespaces":["*"],"clusterScope":true}]}]}}`
}
