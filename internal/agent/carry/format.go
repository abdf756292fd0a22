package carry

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// The state file is a header line and then frames. Each frame is a savedChange
// in msgpack, with every struct as an array. The file holds log text and finished
// events, never the parser's state. Any change to these structs, or to the
// files of the queue, needs a new version and a migration. Version 2 has the
// same frames as version 3, and a queue without lanes.
const (
	formatVersion = 3
	versionFormat = "klogtrace state version %d"
)

var header = fmt.Sprintf(versionFormat+"\n", formatVersion)

type savedChange struct {
	Dropped   []uint64 // serials of earlier fragments and events
	Fragments []savedFragment
	Closed    []savedEvent
	Chunks    []savedChunk
	// Summaries follows the array in its frame, if there are any.
	Summaries summary.Saved `msgpack:"-"`
}

type savedOrigin struct {
	Tag, Stream, Node, Server, Keys string
	Chunk                           event.ID
}

type savedFragment struct {
	Serial                                    uint64
	Source, Stream, Text                      string
	Time                                      time.Time
	RuntimeTime, Partial, Overflow, Unwrapped bool
	Pos                                       int
	Origin                                    savedOrigin
	Number                                    string
	Position                                  position
	Waiting                                   bool
	NotBefore, Arrived                        time.Time
}

type savedEvent struct {
	Serial      uint64
	Line        []byte
	ID          event.ID
	Time, Since time.Time
	Kind, Level string
	Origin      savedOrigin // without its keys, which are in the line
}

type savedChunk struct {
	ID        event.ID
	FirstSeen int64 // Unix nanoseconds
	Taken     Ranges
	Carried   bool
}

// Changes returns what to append to the state file, so that it has all that has changed since Saved.
func (c *Carry) Changes() ([]byte, error) {
	change := c.held(false)
	change.Dropped = c.changes.dropped
	change.Chunks = saveChunks(c.changes.chunks)
	return appendChange(nil, change)
}

// Whole returns a state file that has everything.
func (c *Carry) Whole() ([]byte, error) {
	change := c.held(true)
	change.Chunks = saveChunks(c.order)
	return appendChange([]byte(header), change)
}

func appendChange(dst []byte, change *savedChange) ([]byte, error) {
	var payload bytes.Buffer
	enc := msgpack.NewEncoder(&payload)
	enc.UseArrayEncodedStructs(true)
	enc.UseCompactInts(true)
	if err := enc.Encode(change); err != nil {
		return nil, err
	}
	if len(change.Summaries) > 0 {
		if err := enc.Encode(change.Summaries); err != nil {
			return nil, err
		}
	}
	return frame.Append(dst, payload.Bytes()), nil
}

func (c *Carry) held(evenIfSaved bool) *savedChange {
	change := &savedChange{Summaries: c.Summaries.Save(evenIfSaved)}
	for element := c.byAge.Front(); element != nil; element = element.Next() {
		f := element.Value.(*fragment)
		if evenIfSaved || !f.saved {
			change.Fragments = append(change.Fragments, c.saveFragment(f))
		}
	}
	for _, e := range c.events {
		if evenIfSaved || !e.saved {
			origin := savedOrigin{Tag: e.Origin.Tag, Stream: e.Origin.Stream, Node: e.Origin.Node, Server: e.Origin.Server}
			change.Closed = append(change.Closed, savedEvent{e.serial, e.Line, e.ID, e.Time, e.Since, e.Kind, e.Level, origin})
		}
	}
	return change
}

func (c *Carry) saveFragment(f *fragment) savedFragment {
	l := f.line
	if c.staysOffDisk(f) {
		l.Text = auditjson.Gap
	}
	o := l.Meta.(*event.Origin)
	return savedFragment{
		Serial: f.serial, Source: l.Source, Stream: l.Stream, Text: l.Text, Time: l.Time, Pos: l.Pos,
		RuntimeTime: l.RuntimeTime, Partial: l.Partial, Overflow: l.Overflow, Unwrapped: l.Unwrapped,
		Origin: savedOrigin{o.Tag, o.Stream, o.Node, o.Server, o.Keys, o.Chunk},
		Number: f.number, Position: f.position, Waiting: f.waiting, NotBefore: f.notBefore, Arrived: f.arrived,
	}
}

// staysOffDisk reports whether a fragment could be part of a Secret in an audit record.
func (fs *Fragments) staysOffDisk(f *fragment) bool {
	return !fs.opts.KeepBodies && f.line.MayHoldBody()
}

func saveChunks(chunks []*Chunk) (saved []savedChunk) {
	for _, chunk := range chunks {
		saved = append(saved, savedChunk{chunk.ID, chunk.FirstSeen.UnixNano(), chunk.Taken, chunk.Carried})
	}
	return saved
}

// ErrNewerFormat marks a state file that is sound, but from a later release.
var ErrNewerFormat = errors.New("a newer klogtrace wrote it")

// Restore fills an empty Carry with all that can be read from a state file. Unless
// it returns an error, changes can be appended after the file's first resumeAt
// bytes. If that is 0, the file has an older format and must be written whole.
func (c *Carry) Restore(file []byte) (resumeAt int, err error) {
	var version int
	_, _ = fmt.Sscanf(string(file[:min(len(file), 128)]), versionFormat, &version) // 0 is handled below
	var changes []*savedChange
	switch {
	case version > formatVersion:
		return 0, fmt.Errorf("it has format version %d and this release reads version %d: %w", version, formatVersion, ErrNewerFormat)
	case version == 1:
		changes, err = readFormat1(file)
	case version == 2:
		changes, _, err = readChanges(file)
	case bytes.HasPrefix(file, []byte(header)):
		changes, resumeAt, err = readChanges(file)
	default:
		return 0, errors.New("it does not start like a state file")
	}
	damage := c.restoreSummaries(changes)
	c.apply(changes)
	return resumeAt, errors.Join(err, damage)
}

func readChanges(file []byte) (changes []*savedChange, end int, err error) {
	frames, damaged := frame.Scan(file[min(len(header), len(file)):])
	end = len(header)
	for _, f := range frames {
		change, err := readChange(f.Payload)
		if err != nil {
			damaged += len(f.Payload)
			continue
		}
		changes = append(changes, change)
		end = len(header) + f.End()
	}
	switch {
	case damaged > 0:
		err = fmt.Errorf("%d bytes cannot be read", damaged)
	case len(frames) == 0:
		err = errors.New("it is cut short") // the first frame is synced, so no kill does this
	}
	return changes, end, err
}

func readChange(payload []byte) (*savedChange, error) {
	change, rest := new(savedChange), bytes.NewReader(payload)
	dec := msgpack.NewDecoder(rest)
	if err := dec.Decode(change); err != nil || rest.Len() == 0 {
		return change, err
	}
	return change, dec.Decode(&change.Summaries)
}

func (c *Carry) restoreSummaries(changes []*savedChange) error {
	latest := make(summary.Saved)
	for _, change := range changes {
		maps.Copy(latest, change.Summaries)
	}
	return c.Summaries.Restore(latest)
}

func (c *Carry) apply(changes []*savedChange) {
	fragments := make(map[uint64]savedFragment)
	events := make(map[uint64]savedEvent)
	var lastSerial uint64
	for _, change := range changes {
		for _, serial := range change.Dropped {
			delete(fragments, serial)
			delete(events, serial)
		}
		for _, f := range change.Fragments {
			fragments[f.Serial] = f
			lastSerial = max(lastSerial, f.Serial)
		}
		for _, e := range change.Closed {
			events[e.Serial] = e
			lastSerial = max(lastSerial, e.Serial)
		}
		// The file does not say which were acknowledged. Nearly all were.
		for _, chunk := range change.Chunks {
			c.Remember(&Chunk{ID: chunk.ID, FirstSeen: time.Unix(0, chunk.FirstSeen), Taken: chunk.Taken, Carried: chunk.Carried, Acked: true})
		}
	}
	for _, serial := range slices.Sorted(maps.Keys(fragments)) {
		c.restoreFragment(fragments[serial])
	}
	for _, serial := range slices.Sorted(maps.Keys(events)) {
		c.restoreEvent(events[serial])
	}
	c.changes.lastSerial = lastSerial
	c.Saved()
}

func (c *Carry) restoreFragment(saved savedFragment) {
	f := &fragment{
		line: assemble.Line{
			Source: saved.Source, Stream: saved.Stream, Text: saved.Text, Time: saved.Time, Pos: saved.Pos, Meta: saved.Origin.restore(),
			RuntimeTime: saved.RuntimeTime, Partial: saved.Partial, Overflow: saved.Overflow, Unwrapped: saved.Unwrapped,
		},
		number: saved.Number, position: saved.Position, waiting: saved.Waiting, notBefore: saved.NotBefore,
		arrived: saved.Arrived, restored: c.Stopwatch.now,
	}
	c.insert(f)
	f.serial = saved.Serial
}

func (c *Carry) restoreEvent(e savedEvent) {
	closed := c.Put(event.Encoded{Line: e.Line, ID: e.ID, Time: e.Time.UTC(), Kind: e.Kind, Level: e.Level, Origin: e.Origin.restore()}, e.Since)
	closed.serial = e.Serial
	closed.claimed = false
}

func (o savedOrigin) restore() *event.Origin {
	return &event.Origin{Tag: o.Tag, Stream: o.Stream, Node: o.Node, Server: o.Server, Keys: o.Keys, Chunk: o.Chunk}
}
