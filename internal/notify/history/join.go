package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
)

// slack is how far apart two agents may place the same trouble.
const slack = 30 * time.Second

// An Outage is one root with all that was said of it, whatever its severity. Its Incident is the best account of the root,
// with the span, servers and state of all accounts of that cause, and the worst severity of any account.
type Outage struct {
	diagnose.Incident
	SeenBy []string `json:"seen_by"`
	// Accounts start with that of the root.
	Accounts []*Account `json:"accounts"`
}

// join gives each account at most one parent, so two roots never become one through a symptom that fits both.
func join(accounts []*Account) (outages []*Outage) {
	slices.SortFunc(accounts, bestFirst)
	parents := make(map[*Account]*Account)
	rootOf := func(a *Account) *Account {
		for parents[a] != nil {
			a = parents[a]
		}
		return a
	}
	for _, isParent := range []func(parent, child *Account) bool{isNamedAsRoot, isBetterAccount, explains} {
		for _, child := range accounts {
			if parents[child] != nil {
				continue
			}
			if i := slices.IndexFunc(accounts, func(p *Account) bool { return isParent(p, child) && rootOf(p) != child }); i >= 0 {
				parents[child] = accounts[i]
			}
		}
	}
	byRoot := make(map[*Account]*Outage)
	for _, account := range accounts {
		root := rootOf(account)
		if byRoot[root] == nil {
			byRoot[root] = &Outage{Incident: root.Incident, SeenBy: []string{root.Node}, Accounts: []*Account{root}}
			outages = append(outages, byRoot[root])
		}
		if account != root {
			byRoot[root].add(account)
		}
	}
	return outages
}

// bestFirst prefers an agent that found a deeper root, then the worse severity, then the greater harm.
func bestFirst(a, b *Account) int {
	return cmp.Or(
		cmp.Compare(len(b.CausedBy), len(a.CausedBy)),
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
		cmp.Compare(b.Requests.Failed+b.Requests.Slow, a.Requests.Failed+a.Requests.Slow),
		a.Start.Compare(b.Start), cmp.Compare(a.Node, b.Node), cmp.Compare(a.ID, b.ID))
}

func isNamedAsRoot(parent, child *Account) bool {
	return parent.ID == child.CausedBy && parent.Node == child.Node
}

func isBetterAccount(parent, child *Account) bool {
	sameSubject := parent.Subject == child.Subject || parent.Subject == "" || child.Subject == ""
	return parent.Cause == child.Cause && sameSubject && seenTogether(parent, child) && bestFirst(parent, child) < 0
}

func explains(parent, child *Account) bool {
	return parent.Severity != diagnose.Notice && seenTogether(parent, child) && parent.Cause.CanExplain(child.Cause)
}

// seenTogether is false for one agent's own incidents, as it has judged those already.
func seenTogether(a, b *Account) bool {
	if a.Node == b.Node || !areNear(a.Span, b.Span) {
		return false
	}
	return slices.ContainsFunc(a.episodes(), func(one diagnose.Span) bool {
		return slices.ContainsFunc(b.episodes(), func(other diagnose.Span) bool { return areNear(one, other) })
	})
}

func (a *Account) episodes() []diagnose.Span {
	if len(a.Episodes) == 0 {
		return []diagnose.Span{a.Span}
	}
	return a.Episodes
}

func areNear(a, b diagnose.Span) bool {
	return a.Start.Sub(b.End) <= slack && b.Start.Sub(a.End) <= slack
}

func (o *Outage) add(account *Account) {
	o.Accounts = append(o.Accounts, account)
	o.SeenBy = union(o.SeenBy, account.Node)
	o.Severity = cause.Worst(o.Severity, account.Severity)
	if account.Cause != o.Cause {
		return
	}
	o.Servers = union(o.Servers, account.Servers...)
	if account.Start.Before(o.Start) {
		o.Start = account.Start
	}
	if account.End.After(o.End) {
		o.End = account.End
	}
	if account.State == diagnose.Ongoing || o.State == Unknown {
		o.State = account.State
	}
}

func union(names []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, more))))
}

// Symptoms returns the other causes that belong to the outage.
func (o *Outage) Symptoms() (causes []string) {
	for _, account := range o.Accounts {
		if account.Cause != o.Cause {
			causes = union(causes, string(account.Cause))
		}
	}
	return causes
}
