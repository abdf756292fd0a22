package parser

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// suspects are tried in this order. A slow webhook or KMS also makes the steps
// around it slow, and so does etcd those of the storage layer.
var suspects = [...][]class{
	{classWebhook, classKMS},
	{classEtcd, classConflicts, classWatchCache, classTunnel, classRequestBody, classResponse},
	{classStorage, classProcessing, classOther},
}

// isMost reports whether a time is at least half of a total.
func isMost(spent, total time.Duration) bool { return total > 0 && spent >= total-total/2 }

// A scope is what an item inherits from the spans around it.
type scope struct {
	class    class
	binding  bool  // the class holds whatever the item is called
	inCacher bool  // the span's own time has been counted
	call     *Step // the webhook call
}

func (outer scope) enter(item *Step, own class) scope {
	inner := outer
	if own == classWebhook {
		inner = scope{class: own, binding: true, call: item}
	} else if own != classOther && !outer.binding {
		inner.class = own
		inner.binding = item.Name == "SerializeObject"
	}
	inner.inCacher = outer.inCacher || isCacher(item.Name)
	return inner
}

// A tally is the time of one class, and its longest item.
type tally struct {
	total, longest time.Duration
	step           string
	call           *Step
}

// findTraceCause sets the trace's cause. openSpans were still open at its last line.
// hasAllSteps says that none of its lines is missing or unreadable.
func (p *Parser) findTraceCause(openSpans int, hasAllSteps bool) {
	ev, t := &p.event, &p.trace
	p.cause = Cause{Class: ClassUnknown}
	ev.Cause = &p.cause
	if ev.Request != nil && ev.Request.LongRunning() {
		return
	}

	// The name of a request says nothing; that of a block for one call does.
	var root scope
	if ev.Request == nil {
		root = root.enter(&Step{Name: t.Name, Fields: t.Fields}, classOf(t.Name))
	}
	var tallies [classCount]tally
	t.addUp(&tallies, root, openSpans > 0)
	if ev.Request == nil && (root.class == classWebhook || root.inCacher || len(t.Steps) == 0 && hasAllSteps) {
		if len(t.Steps) == 0 && gaveUpOnCache(t.Name, t.Duration) {
			root.class = classWatchCache
		}
		tallies[root.class].total = t.Duration
		tallies[root.class].call = root.call
	}
	for _, group := range suspects {
		largest := slices.MaxFunc(group, func(a, b class) int { return cmp.Compare(tallies[a].total, tallies[b].total) })
		if found := &tallies[largest]; isMost(found.total, t.Duration) {
			p.cause = Cause{classNames[largest], min(found.total, t.Duration), found.step}
			if largest == classWebhook {
				p.blameWebhook(found.call)
			}
			return
		}
	}
}

func (t *Trace) addUp(tallies *[classCount]tally, root scope, cutShort bool) {
	around := circumstancesOf(t)
	var scopes [assemble.MaxSpanDepth + 2]scope
	scopes[0] = root
	for i := range t.Steps {
		step := &t.Steps[i]
		outer := scopes[step.Depth]
		inner := outer.enter(step, around.classOf(step))
		spent := step.Duration
		if step.Span {
			scopes[step.Depth+1] = inner
			// Without clocks, or without the lines after it, a span's time is unknown.
			if t.timedByChildren(i) || t.Start.IsZero() || cutShort && i == len(t.Steps)-1 {
				continue
			}
			spent = t.End(i) - step.Offset
			if !t.hasChildren(i) && gaveUpOnCache(step.Name, spent) {
				inner.class = classWatchCache
			}
		}
		if spent <= 0 || outer.inCacher && inner.class == classStorage {
			continue
		}
		tallies[inner.class].add(spent, step.Name, inner.call)
	}
}

func (t *tally) add(spent time.Duration, step string, call *Step) {
	t.total += spent
	if spent > t.longest {
		t.longest = spent
		t.step = step
		t.call = call
	}
}

// blameWebhook names the webhook of a "Call mutating webhook" span or block.
func (p *Parser) blameWebhook(call *Step) {
	kind, _, _ := strings.Cut(strings.TrimPrefix(call.Name, "Call "), " ")
	p.webhook = Webhook{
		Name: cmp.Or(field(call.Fields, "webhook"), field(call.Fields, "name"), field(call.Fields, "custom-resource-definition")),
		Type: strings.ToLower(kind),
	}
	p.event.Webhook = &p.webhook
}
