package export

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// An order is how the records of a file differ from the order in which they were logged.
type order struct {
	newestFirst bool
	unsorted    bool
	// tiesOpposed says that records of one time run the other way, as after a stable sort.
	tiesOpposed bool
}

func (o order) String() string {
	switch {
	case o.newestFirst:
		return ", newest first"
	case o.unsorted || o.tiesOpposed:
		return ", out of order"
	}
	return ""
}

// votes count the neighbours in a log that show it to run one way or the other.
type votes struct{ forward, backward int }

func (v *votes) add(before, after time.Time) {
	switch {
	case before.IsZero() || after.IsZero():
	case after.After(before):
		v.forward++
	case after.Before(before):
		v.backward++
	}
}

func (v votes) total() int { return v.forward + v.backward }

// An orderDetector finds the order of a sample, from the export's times, the lines' own, and which end of a block comes first.
type orderDetector struct {
	lineInspector
	rowTimes, ownTimes, blocks votes
	logs                       map[string]*orderOfLog
	records                    int
	recognised, hasEvents      bool
}

type orderOfLog struct {
	rowTime, ownTime time.Time
	last             lineFacts
}

func (j *orderDetector) add(rec *Record) {
	const enough, mostTried = 400, 5000
	if j.records++; j.records > mostTried || j.recognised && max(j.rowTimes.total(), j.ownTimes.total()) > enough {
		return
	}
	g := lineFacts{recognised: true}
	if rec.Event == nil {
		g = j.inspect(rec.Text)
	} else {
		j.hasEvents = true
	}
	j.recognised = j.recognised || g.recognised
	log := j.logs[rec.Log+g.writer]
	if log == nil {
		log = new(orderOfLog)
		j.logs[rec.Log+g.writer] = log
	}
	j.rowTimes.add(log.rowTime, rec.Time)
	log.rowTime = rec.Time
	if !g.at.IsZero() {
		j.ownTimes.add(log.ownTime, g.at)
		log.ownTime = g.at
	}
	switch {
	case g.number == "" || g.number != log.last.number || g.isHead == log.last.isHead:
	case g.isHead:
		j.blocks.backward++
	default:
		j.blocks.forward++
	}
	log.last = g
}

func (j *orderDetector) order() (o order) {
	const fewest = 3 // in any log, a line or two may be late
	blocksBackward := j.blocks.backward > j.blocks.forward
	rows := j.rowTimes
	if rows.total() == 0 {
		own := j.ownTimes
		timesBackward := own.backward > 3*own.forward
		return order{newestFirst: timesBackward && own.backward >= fewest && j.blocks.forward <= j.blocks.backward ||
			blocksBackward && own.forward <= own.backward}
	}
	fewer := min(rows.forward, rows.backward)
	o.unsorted = fewer >= fewest && 5*fewer > rows.total() && !j.hasEvents
	o.newestFirst = !o.unsorted && rows.backward > 2*rows.forward && (rows.backward >= fewest || !j.hasEvents)
	o.tiesOpposed = j.blocks.total() > 0 && blocksBackward != o.newestFirst
	return o
}

// maxHeldBytes bounds the records that wait in memory to be put in order.
const maxHeldBytes = 256 << 20

var errTooMuchToOrder = fmt.Errorf("is not oldest first, and is past the limit of %d MiB for putting that right; export it oldest first, or in parts", maxHeldBytes>>20)

// A sorter holds records until it has them all.
type sorter struct {
	records []*Record
	bytes   int
}

func (s *sorter) isFull() bool { return s.bytes > maxHeldBytes }

func (s *sorter) add(rec *Record) {
	const overhead = 160
	size := len(rec.Text) + len(rec.Log) + overhead
	if rec.Event != nil {
		size *= 3
	}
	s.bytes += size
	if n := len(s.records); rec.continues && n > 0 && len(s.records[n-1].Text) < blockBytes {
		s.records[n-1].Text += "\n" + rec.Text
		return
	}
	held := *rec
	if rec.Event == nil { // the text may be a small part of a row
		held.Text = strings.Clone(rec.Text)
	}
	s.records = append(s.records, &held)
}

// inOrder undoes an order. It sorts only if it must, since the lines of a block tie on time.
func (s *sorter) inOrder(o order) []*Record {
	if o.newestFirst {
		slices.Reverse(s.records)
	}
	if o.unsorted {
		slices.SortStableFunc(s.records, func(a, b *Record) int { return a.Time.Compare(b.Time) })
	}
	for rest := s.records; o.tiesOpposed && len(rest) > 0; {
		tied := 1
		for tied < len(rest) && rest[tied].Time.Equal(rest[0].Time) {
			tied++
		}
		slices.Reverse(rest[:tied])
		rest = rest[tied:]
	}
	return s.records
}
