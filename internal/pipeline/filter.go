package pipeline

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/parser"
)

// A filter says which events the options keep.
type filter struct {
	cfg      *config.Pipeline
	keepsAll bool
	// keepsMessages says that some kind is kept that a klog line outside a trace can have.
	keepsMessages bool
	// summarises says that healthy audit records go into summaries, and floods of others into samples.
	summarises bool
}

func newFilter(cfg *config.Pipeline, canSummarise bool) filter {
	f := filter{cfg: cfg}
	f.keepsAll = cfg.Kinds == nil && len(cfg.ExcludeKinds) == 0 && cfg.MinLevel == 0 && cfg.AuditKeep.All() && cfg.MinDuration == 0
	f.keepsMessages = f.keepsAll || slices.ContainsFunc(parser.Kinds(), func(kind string) bool {
		return kind != parser.KindTrace && kind != parser.KindAudit && f.keepsKind(kind)
	})
	f.summarises = canSummarise && cfg.AuditKeep.DropsOnlyHealthy() && f.keepsKind(event.KindAuditSummary) && f.keepsLevel(parser.LevelInfo)
	return f
}

func (f *filter) keepsKind(kind string) bool {
	return (f.cfg.Kinds == nil || slices.Contains(f.cfg.Kinds, kind)) && !slices.Contains(f.cfg.ExcludeKinds, kind)
}

func (f *filter) keepsLevel(level string) bool {
	return !slices.Contains(config.Levels[:f.cfg.MinLevel], level)
}

// dropsByHeader reports whether an entry's header is enough to show that its event would be dropped.
func (f *filter) dropsByHeader(e *assemble.Entry) bool {
	level, isMessage := (*parser.Entry)(e).MessageLevel()
	return isMessage && (!f.keepsMessages || !f.keepsLevel(level))
}

// A fate is what becomes of an event.
type fate uint8

const (
	kept fate = iota
	dropped
	summarised
	sampled // kept, unless it is one of a flood
)

// fateOf must be asked before redaction, which hides whose request it was.
func (f *filter) fateOf(ev *event.Event) fate {
	switch {
	case f.keepsAll:
		return kept
	case f.summarises && ev.Audit != nil && ev.Request != nil && ev.Problem == "":
		return f.fateOfRecord(ev)
	case f.keeps(ev):
		return kept
	}
	return dropped
}

func (f *filter) fateOfRecord(ev *event.Event) fate {
	switch {
	case summary.IsHealthy(ev):
		return summarised
	case !f.keepsKind(ev.Kind):
		return dropped
	case ev.Request.Slow():
		return kept
	}
	return sampled
}

// keeps also keeps what it cannot judge: an unknown level or duration.
func (f *filter) keeps(ev *event.Event) bool {
	switch {
	case !f.keepsKind(ev.Kind), !f.keepsLevel(ev.Level):
		return false
	case ev.Audit != nil:
		return keepsAudit(f.cfg.AuditKeep, ev)
	case f.cfg.MinDuration == 0 || ev.Trace == nil:
		return true
	}
	durationUnknown := ev.Trace.Duration == 0 && ev.Problem != ""
	return durationUnknown || ev.Trace.Duration >= f.cfg.MinDuration
}

func keepsAudit(keep config.AuditKeep, ev *event.Event) bool {
	if keep.All() || ev.Problem != "" || ev.Request == nil {
		return true
	}
	return keep.Slow && ev.Request.Slow() || keep.Failed && ev.Request.Failed()
}
