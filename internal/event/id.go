package event

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/parser"
)

// An ID names an event or a chunk. Stores drop repeats by it, so the way it is
// computed must not change between releases.
type ID [16]byte

// AppendHex appends the 32 digits of the id.
func (id *ID) AppendHex(dst []byte) []byte { return hex.AppendEncode(dst, id[:]) }

// Hash returns the id of some data under a name.
func Hash(name string, data []byte) ID {
	return xxh3.Hash128Seed(data, xxh3.HashString(name)).Bytes()
}

// EndOfIDSource ends the part of a line's Source that ids rest on. What follows only keeps the lines of several writers apart.
const EndOfIDSource = "\x00\x01"

// IDs gives ids to the entries of one chunk or file. The zero value is ready.
type IDs struct {
	// Agent names the reader. It keeps apart the entries of two readers that
	// nothing else would.
	Agent string

	repeats   repeats
	lastDated ID
	lastTime  time.Time // of that entry
	text      []byte

	// The latest place in a chunk, and lastTime as it was when that was reached.
	pos     int
	posTime time.Time

	// The latest log, and its hash.
	source, stream string
	log            xxh3.Uint128
}

// Reset forgets the entries so far.
func (ids *IDs) Reset() {
	ids.repeats.reset()
	ids.lastDated = ID{}
	ids.lastTime = time.Time{}
	ids.posTime = time.Time{}
}

// Skip passes over an entry of a chunk that needs no id. The others get the same ids as if it had one.
func (ids *IDs) Skip() { ids.repeats.skip() }

// OfEntry returns the id of an entry. One with a precise time of its own is
// known by its text, wherever it is read, unless other machines print it too. Any other is also known by where it stood.
func (ids *IDs) OfEntry(e *assemble.Entry, parsed *parser.Event, origin *Origin) ID {
	first := e.First()
	ids.text = e.AppendRaw(ids.text[:0])
	if parsed.PreciseTime {
		if origin.Chunk != (ID{}) && ids.othersMayPrint(parsed, first, origin) {
			ids.text = append(ids.text, ids.Agent...)
		}
		ids.lastTime = parsed.Time
		ids.lastDated = ids.ofText(first, origin, ids.lastTime)
		return ids.lastDated
	}
	return ids.ofPlace(first, origin)
}

// othersMayPrint reports whether another agent may read the same entry from the same source. The members of
// etcd print the same line at the same time, with no pid, and a tag need not say whose log it is.
func (ids *IDs) othersMayPrint(parsed *parser.Event, l *assemble.Line, origin *Origin) bool {
	if parsed.PID != 0 || parsed.Trace != nil || parsed.Audit != nil || bytes.HasPrefix(ids.text, []byte(`{"ts":`)) {
		return false
	}
	namesPod := origin.Server != "" && strings.Contains(l.Source, origin.Server) && strings.Contains(l.Source, "kube-system")
	return !namesPod && origin.Node == "" && !strings.Contains(origin.Keys, `"_HOSTNAME":`)
}

// OfLine returns the id of something that was not parsed, by its content and its place.
func (ids *IDs) OfLine(content string, l *assemble.Line, origin *Origin) ID {
	ids.text = append(ids.text[:0], content...)
	return ids.ofPlace(l, origin)
}

// ofPlace adds to the text where it stood. In a chunk that is its position. In
// a file it is the last entry with a precise time, and the runtime's time if there is one.
func (ids *IDs) ofPlace(l *assemble.Line, origin *Origin) ID {
	if origin.Chunk != (ID{}) {
		ids.text = append(ids.text, origin.Chunk[:]...)
		ids.text = binary.AppendUvarint(ids.text, uint64(l.Pos))
		ids.text = append(ids.text, ids.Agent...)
		// Identical lines of one record must have one time, whatever stands between them.
		if l.Pos != ids.pos {
			ids.pos = l.Pos
			ids.posTime = ids.lastTime
		}
		return ids.ofText(l, origin, ids.posTime)
	}
	ids.text = append(ids.text, ids.lastDated[:]...)
	if l.RuntimeTime {
		ids.text = binary.AppendVarint(ids.text, l.Time.UnixNano())
	}
	if ids.lastDated == (ID{}) {
		ids.text = append(ids.text, ids.Agent...)
	}
	return ids.ofText(l, origin, ids.lastTime)
}

// ofText tells identical entries apart by their number. The first keeps its hash.
func (ids *IDs) ofText(l *assemble.Line, origin *Origin, at time.Time) ID {
	source := cmp.Or(origin.IDSource, l.Source)
	if source != ids.source || l.Stream != ids.stream || ids.log == (xxh3.Uint128{}) {
		ids.source = source
		ids.stream = l.Stream
		source, _, _ = strings.Cut(source, EndOfIDSource)
		ids.log = xxh3.HashString128(source + "\x00" + l.Stream)
	}
	hash := xxh3.Hash128(ids.text)
	hash.Hi ^= ids.log.Hi
	hash.Lo ^= ids.log.Lo
	id := hash.Bytes()
	if before := ids.repeats.count(hash.Lo, at); before > 0 {
		return Hash("repeat", binary.AppendUvarint(append(ids.text[:0], id[:]...), uint64(before)))
	}
	return id
}
