// Package history puts together what the agents of a fleet have said of its incidents, from their stored events.
package history

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
)

// Unknown is the state of an incident whose agent fell silent before it had ended.
const Unknown diagnose.State = "unknown"

// longestSilence is well over the ten minutes after which an agent says that an incident is still open.
const longestSilence = 25 * time.Minute

// An Account is the last that one agent said of one incident.
type Account struct {
	Node string `json:"node"`
	diagnose.Incident
	heard time.Time
}

type accountKey struct{ cluster, node, id string }

// A History takes events in any order. Its zero value is ready.
type History struct {
	accounts map[accountKey]*Account
	// Unreadable counts the events of kind incident that hold no incident.
	Unreadable int
}

// Consume ignores events of other kinds.
func (h *History) Consume(ev *event.Event) {
	if ev.Kind != event.KindIncident {
		return
	}
	account := &Account{heard: ev.Time}
	if json.Unmarshal([]byte(ev.Incident), account) != nil || account.ID == "" {
		h.Unreadable++
		return
	}
	if h.accounts == nil {
		h.accounts = make(map[accountKey]*Account)
	}
	key := accountKey{account.Cluster, account.Node, account.ID}
	if known := h.accounts[key]; known == nil || account.isLaterThan(known) {
		h.accounts[key] = account
	}
}

func (a *Account) isLaterThan(other *Account) bool {
	return a.heard.After(other.heard) || a.heard.Equal(other.heard) && a.State == diagnose.Over
}

// Sync makes a History an input.Consumer.
func (h *History) Sync(bool) error { return nil }

// Outages returns the joined incidents, oldest first. The events were read up to a time.
func (h *History) Outages(until time.Time) (outages []*Outage) {
	byCluster := make(map[string][]*Account)
	for _, account := range h.accounts {
		if account.State == diagnose.Ongoing && until.Sub(account.heard) > longestSilence {
			account.State = Unknown
		}
		byCluster[account.Cluster] = append(byCluster[account.Cluster], account)
	}
	for _, accounts := range byCluster {
		outages = append(outages, join(accounts)...)
	}
	slices.SortFunc(outages, func(a, b *Outage) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.ID, b.ID), slices.Compare(a.SeenBy, b.SeenBy))
	})
	return outages
}
