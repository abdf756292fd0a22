package observe

import (
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// AddRoutine is a quick Add for most of what an API server logs: healthy audit records, and the lines that only show
// that it runs or that something was installed. It reports whether it took the event, which it does
// only if the latest Add was to this batch, and of the same log and step.
func (o *Observer) AddRoutine(b *Batch, ev *event.Event) bool {
	a, at := b.latestOfServer, MomentOf(ev.Time)
	isSameLog := a != nil && ev.Origin == o.latestLog.origin && ev.Server == o.latestLog.server && a.IsAudit == (ev.Audit != nil)
	switch {
	case !isSameLog || StepOf(at) != a.Step || ev.Level != parser.LevelInfo && ev.Level != parser.LevelWarning:
		return false
	case a.IsAudit && ev.Request != nil && ev.Count == 0 && isHealthy(ev):
		o.noteRequest(a, ev, EndingAt(at, max(ev.Request.Duration, 0)), true)
		b.noteGrowth(a)
	case a.IsAudit || o.Match != nil || !isRoutine(ev):
		return false
	case o.noteInstall(a, ev, at):
		b.noteGrowth(a)
	}
	a.Span = a.Join(At(at))
	a.Alive.Set(TickOf(at))
	return true
}

// isRoutine reports whether a line in the log of an API server is that server's own, and neither a record nor a sign.
func isRoutine(ev *event.Event) bool {
	if ev.Trace != nil || ev.Request != nil || ev.Trouble != nil {
		return false
	}
	switch ev.Kind {
	case parser.KindAPIAdded, parser.KindAPISkipped, parser.KindClusterIPAllocated, parser.KindQuotaEvaluatorAdded, parser.KindCacheSynced, parser.KindCacheWaiting:
		return true
	case parser.KindLog:
		return !isEtcdLine(ev) && !new(words).readPlainLine(ev, APIServer)
	}
	return false
}
