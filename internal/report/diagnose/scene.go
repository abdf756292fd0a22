package diagnose

import "time"

// A scene is everything that was going on, indexed for the rules.
type scene struct {
	requests []*Request // in order of their starts
	signs    []*sign    // in order of their times
	pulse    *pulse
	servers  *serverNames

	// storeWaits is when etcd or kine said that it was waiting.
	storeWaits *cover
	// conversions is when the webhook of a CRD was being called.
	conversions map[onServer]*cover
	// contention is when the writers of an object were in each other's way.
	contention map[string]*cover
	// auditCalls is when a server's audit webhook was slow for every call.
	auditCalls map[string]*cover
	// freezes is when a server did not run.
	freezes map[string]*cover
	// unsteady is the time around each sign that a server had stopped.
	unsteady map[string]*cover
	// whole is when a server's audit log was not thinned.
	whole map[string]*cover
}

type onServer struct{ server, subject string }

func newScene(requests []*Request, signs []*sign, p *pulse, servers *serverNames, healthy []Traffic) *scene {
	sc := &scene{requests: requests, signs: signs, pulse: p, servers: servers, whole: findWholeTimes(healthy)}
	var waits []Span
	for _, s := range signs {
		if s.ofStore && s.Duration() > 0 {
			waits = append(waits, s.Span)
		}
	}
	conversions := make(map[onServer][]Span)
	for _, r := range requests {
		if r.Internal && r.Trace.WebhookType == conversionType {
			key := onServer{r.Server, r.Webhook}
			conversions[key] = append(conversions[key], r.Span)
		}
	}
	sc.storeWaits = newCover(waits)
	sc.conversions = covers(conversions)
	sc.contention = findContention(requests)
	sc.auditCalls = findSlowAuditCalls(requests)
	sc.freezes = sc.findFreezes()
	sc.unsteady = sc.findUnsteadyTimes()
	return sc
}

func startOf(r *Request) time.Time { return r.Start }

// groupBy divides items by a key, and keeps their order.
func groupBy[Key comparable, Item any](items []Item, keyOf func(Item) Key) map[Key][]Item {
	groups := make(map[Key][]Item)
	for _, item := range items {
		key := keyOf(item)
		groups[key] = append(groups[key], item)
	}
	return groups
}

// only returns the items that pass a test.
func only[Item any](items []Item, passes func(Item) bool) (passed []Item) {
	for _, item := range items {
		if passes(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

func serverOf(r *Request) string { return r.Server }
