package observe

import (
	"maps"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

const (
	// In one step of one log, further signs of one kind are only counted, by their variants.
	signsOfOneKind  = 20
	mostFlags       = 400
	surplusVariants = 32

	// About how many bytes each observation takes.
	recordBytes, signBytes, activityBytes, rowBytes = 1000, 600, 800, 250
)

// A Batch is the observations of one step. Past its limits it only counts, so a flood does not grow it.
// It can be written with encoding/gob once it is closed.
type Batch struct {
	Step       int64
	Records    []*Record
	Signs      []*Sign
	Activities []*Activity

	recordsOfOneSource int
	bytes              int
	activities         map[logOfStep]*Activity
	// latestOfServer is the activity of the latest event, if that was in a log that is known to be an API server's.
	latestOfServer *Activity
	surplusRecords map[recordVariant]*Record
	surplusSigns   map[signVariant]*Sign
}

type logOfStep struct {
	Witness
	isAudit bool
	step    int64
}

type recordVariant struct {
	server, class     string
	client            Client
	source            Source
	status            int
	slow, leaderLease bool
}

type signVariant struct {
	Witness
	Signal
}

// NewBatch returns a batch that keeps so many records of each source and log.
func NewBatch(step int64, recordsOfOneSource int) *Batch {
	return &Batch{Step: step, recordsOfOneSource: recordsOfOneSource, activities: make(map[logOfStep]*Activity)}
}

// Bytes estimates the memory that the batch takes.
func (b *Batch) Bytes() int { return b.bytes }

// Close readies the batch for use. It takes no more afterwards.
func (b *Batch) Close() {
	for _, a := range b.Activities {
		a.close()
	}
	b.activities = nil
	b.latestOfServer = nil
	b.surplusRecords = nil
	b.surplusSigns = nil
}

// Take moves the observations of another batch into this one.
func (b *Batch) Take(other *Batch) {
	if len(b.Activities) == 0 && b.Step == other.Step && b.recordsOfOneSource == other.recordsOfOneSource && other.activities != nil {
		*b = *other // this batch is empty and the other is still open, so nothing needs merging
		return
	}
	other.Close()
	for _, theirs := range other.Activities {
		a := b.activityOf(&theirs.Witness, theirs.IsAudit, theirs.Step)
		a.add(theirs)
		b.noteGrowth(a)
	}
	for _, r := range other.Records {
		a := b.activityOf(&r.Witness, r.Source == FromAudit, other.Step)
		var like *Record
		if b.isFullOf(a, r.Source) {
			like = b.likeRecord(variantOf(r))
		}
		if like != nil {
			like.Others += 1 + r.Others
			like.OthersTime += min(r.Duration(), time.Hour) + r.OthersTime
		} else {
			b.keepRecord(a, r)
		}
	}
	for _, s := range other.Signs {
		a := b.activityOf(&s.Witness, s.Entry.Kind == parser.KindAudit, other.Step)
		if like := b.likeSign(a, &s.Signal); like != nil {
			like.standFor(s.Count, s.Span, s.Wait())
		} else {
			b.keepSign(a, s)
		}
	}
}

func (b *Batch) activityOf(w *Witness, isAudit bool, step int64) *Activity {
	// The lines of one log may have a few roles, and comparing is quicker than hashing.
	const mostCompared = 3
	for _, a := range b.Activities[max(len(b.Activities)-mostCompared, 0):] {
		if a.Role == w.Role && a.IsAudit == isAudit && a.Step == step && a.Server == w.Server && a.Machine == w.Machine {
			return a
		}
	}
	log := logOfStep{*w, isAudit, step}
	a := b.activities[log]
	if a == nil {
		a = &Activity{Witness: *w, IsAudit: isAudit, Step: step}
		b.activities[log] = a
		b.Activities = append(b.Activities, a)
		b.bytes += activityBytes
	}
	return a
}

func variantOf(r *Record) recordVariant {
	client := Client{Component: r.Request.Component, User: r.Request.User}
	return recordVariant{r.Server, r.Cause.Class, client, r.Source, r.Request.Status, r.Duration() > parser.SlowAfter, r.LeaderLease}
}

// coarse returns the variant that takes in all those past the limit.
func (v recordVariant) coarse() recordVariant {
	return recordVariant{server: v.server, source: v.source, status: v.status, slow: v.slow}
}

func (b *Batch) isFullOf(a *Activity, source Source) bool {
	return a.records[source] >= b.recordsOfOneSource
}

// likeRecord returns the record that must stand for a new one in a full step, or nil if that can be kept.
func (b *Batch) likeRecord(v recordVariant) *Record {
	if like := b.surplusRecords[v]; like != nil || len(b.surplusRecords) < surplusVariants {
		return like
	}
	return b.surplusRecords[v.coarse()]
}

func (b *Batch) keepRecord(a *Activity, r *Record) {
	b.Records = append(b.Records, r)
	b.bytes += recordBytes
	a.records[r.Source]++
	if a.records[r.Source] <= b.recordsOfOneSource {
		return
	}
	r.Surplus = true
	v := variantOf(r)
	if len(b.surplusRecords) >= surplusVariants {
		v = v.coarse()
	}
	if b.surplusRecords == nil {
		b.surplusRecords = make(map[recordVariant]*Record)
	}
	b.surplusRecords[v] = r
}

func (a *Activity) isFullOf(kind string) bool {
	count := a.signs[kind]
	return count >= signsOfOneKind && (kind != parser.KindFlag || count >= mostFlags)
}

// likeSign returns the sign that must stand for a new one, or nil if that can be kept.
func (b *Batch) likeSign(a *Activity, s *Signal) *Sign {
	if !a.isFullOf(s.Kind) {
		return nil
	}
	if like := b.surplusSigns[signVariant{a.Witness, *s}]; like != nil || len(b.surplusSigns) < surplusVariants {
		return like
	}
	return b.surplusSigns[signVariant{a.Witness, Signal{Kind: s.Kind, Reason: s.Reason}}]
}

func (b *Batch) keepSign(a *Activity, s *Sign) {
	b.Signs = append(b.Signs, s)
	b.bytes += signBytes
	if !a.isFullOf(s.Kind) {
		if a.signs == nil {
			a.signs = make(map[string]int)
		}
		a.signs[s.Kind]++
		return
	}
	v := signVariant{a.Witness, s.Signal}
	if len(b.surplusSigns) >= surplusVariants {
		v.Subject = ""
	}
	if b.surplusSigns == nil {
		b.surplusSigns = make(map[signVariant]*Sign)
	}
	b.surplusSigns[v] = s
}

// noteGrowth adds the rows that an activity has gained to the batch's size.
func (b *Batch) noteGrowth(a *Activity) {
	rows := (len(a.Heartbeats) + len(a.Earlier) + len(a.APIs) + len(a.Services)) / 4
	if a.loads != nil {
		rows += a.loads.Len()
	}
	b.bytes += rowBytes * (rows - a.rows)
	a.rows = rows
}

// add counts a closed activity of the same log and step.
func (a *Activity) add(other *Activity) {
	a.Span = a.Join(other.Span)
	a.Alive.Add(&other.Alive)
	a.Quick.Add(&other.Quick)
	a.Healthy += other.Healthy
	for second, count := range other.Audited {
		a.Audited[second] += count
	}
	for _, l := range other.Loads {
		a.loadTable().Row(l.User + "\x00" + l.Component).Add(l)
	}
	a.APIs.add(other.APIs)
	a.Services.add(other.Services)
	a.Earlier = merged(a.Earlier, other.Earlier)
	if len(a.Heartbeats) < maxHeartbeats {
		a.Heartbeats = merged(a.Heartbeats, other.Heartbeats)
	}
}

func merged[Key comparable, Value any](into, from map[Key]Value) map[Key]Value {
	if into == nil {
		return from
	}
	maps.Copy(into, from)
	return into
}
