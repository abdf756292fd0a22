package export

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A tie is the documents of Elasticsearch that have one @timestamp. Most agents store only
// milliseconds, so the lines of a block tie, and from several shards they come in no order.
type tie struct {
	timestamp string
	records   []tiedRecord
}

type tiedRecord struct {
	Record
	indexed indexOrder
}

// Hit takes a document of Elasticsearch as a row. It is held until one with another time comes, or until Flush.
func (d *Decoder) Hit(id, source string) error {
	const mostTied = 50_000
	r := rowOfObject(source)
	if timestamp := r.get("@timestamp"); timestamp != d.tie.timestamp || timestamp == "" || len(d.tie.records) == mostTied {
		d.Flush()
		d.tie.timestamp = timestamp
	}
	rec, err := d.recordOf(d.shapeOf(r), r)
	if err == nil {
		d.tie.records = append(d.tie.records, tiedRecord{rec, cmp.Or(indexOrderOf(id), orderInFile(r))})
	}
	return err
}

// Flush passes on the documents that are held, in the order in which they were logged.
func (d *Decoder) Flush() {
	records := d.tie.records
	d.tie.records = records[:0]
	if slices.ContainsFunc(records, func(r tiedRecord) bool { return r.indexed == indexOrder{} }) {
		slices.SortStableFunc(records, func(a, b tiedRecord) int { return a.Time.Compare(b.Time) })
		sortLinesOfBlocks(records)
	} else {
		slices.SortStableFunc(records, func(a, b tiedRecord) int {
			return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.indexed.millis, b.indexed.millis), cmp.Compare(a.indexed.count, b.indexed.count))
		})
	}
	for i := range records {
		d.pass(&records[i].Record)
	}
}

// An indexOrder is when the store took a document, and how many it had taken before.
type indexOrder struct {
	millis int64
	count  uint32
}

// indexOrderOf reads an id that the store has made, such as "q1Zk4pMBxT0vJ8c2nR7a". Its 15 bytes
// are those of a clock, a counter and an address, shuffled. Any other id gives the zero value.
func indexOrderOf(id string) indexOrder {
	b, err := base64.RawURLEncoding.DecodeString(id)
	if err != nil || len(b) != 15 {
		return indexOrder{}
	}
	millis := int64(binary.BigEndian.Uint64([]byte{0, 0, b[5], b[4], b[3], b[2], b[12], b[14]}))
	if year := time.UnixMilli(millis).Year(); year < 2017 || year > 2100 {
		return indexOrder{}
	}
	return indexOrder{millis, binary.BigEndian.Uint32([]byte{0, b[1], b[13], b[0]})}
}

// orderInFile is for documents whose ids the agent has made. Fluent Bit's offset_key and Filebeat say where a line stood.
func orderInFile(r row) indexOrder {
	offset, err := strconv.ParseInt(r.get("offset", "log.offset"), 10, 64)
	if err != nil {
		return indexOrder{}
	}
	return indexOrder{millis: offset, count: 1} // so that the first line's is not the zero value
}

// lineOfBlock finds the number of a trace, and the indentation and first character of what follows it.
var (
	lineOfBlock = regexp.MustCompile(`Trace\[(\d+)\]: ( *)(.)`)
	clockAtEnd  = regexp.MustCompile(`\((\d\d:\d\d:\d\d\.\d+)\)\]*\s*$`)
)

// sortLinesOfBlocks gives the lines of each trace the places that they have among the others, but in their own order.
func sortLinesOfBlocks(records []tiedRecord) {
	type line struct {
		tiedRecord
		order string
	}
	places := make(map[string][]int)
	lines := make(map[string][]line)
	for i, rec := range records {
		if found := lineOfBlock.FindStringSubmatch(rec.Text); found != nil && rec.Event == nil {
			block := rec.Log + found[1]
			places[block] = append(places[block], i)
			lines[block] = append(lines[block], line{rec, orderInBlock(rec.Text, len(found[2]), found[3])})
		}
	}
	for block, ofBlock := range lines {
		slices.SortStableFunc(ofBlock, func(a, b line) int { return strings.Compare(a.order, b.order) })
		for i, place := range places[block] {
			records[place] = ofBlock[i].tiedRecord
		}
	}
}

// orderInBlock returns a key that sorts the header first, END last, and the rest by their clocks. A step
// prints when it ended and a span when it began, so within a millisecond the steps come first, the deepest before the others.
func orderInBlock(text string, depth int, first string) string {
	clock := clockAtEnd.FindStringSubmatch(text)
	switch {
	case first == `"`:
		return ""
	case clock == nil:
		return "END"
	case first == "[":
		return clock[1] + "span" + strings.Repeat("+", depth)
	}
	return clock[1] + strings.Repeat("-", depth) + "end of step"
}
