// Package tally counts the heaviest names of a stream in bounded memory.
package tally

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// maxNameBytes is where a name is cut.
const maxNameBytes = 400

// A Table has a row for each name. When it is full it drops the lighter half.
// A name that comes after that is credited with the weight that it may have
// lost, so a heavy row stays however late it first appears.
type Table[Row any] struct {
	keep   int
	weight func(*Row) float64
	rows   map[string]*credited[Row]
	// credit is the weight of the heaviest row that was dropped.
	credit  float64
	dropped int
}

type credited[Row any] struct {
	row    Row
	credit float64
}

// New returns a table of at most twice keep rows. A name with more than one keep'th of all the weight always stays.
func New[Row any](keep int, weight func(*Row) float64) *Table[Row] {
	return &Table[Row]{keep: keep, weight: weight, rows: make(map[string]*credited[Row])}
}

// Row returns the row of a name, which it adds if need be. The name may be borrowed.
func (t *Table[Row]) Row(name string) *Row {
	name = rawjson.CutText(name, maxNameBytes)
	found := t.rows[name]
	if found == nil {
		if len(t.rows) >= 2*t.keep {
			t.dropLighterHalf()
		}
		found = &credited[Row]{credit: t.credit}
		t.rows[strings.Clone(name)] = found
	}
	return &found.row
}

// RowOfBytes is Row, but makes no string for a name that is known.
func (t *Table[Row]) RowOfBytes(name []byte) *Row {
	if found := t.rows[string(name)]; found != nil {
		return &found.row
	}
	return t.Row(string(name))
}

// Len returns the number of rows.
func (t *Table[Row]) Len() int { return len(t.rows) }

// Dropped counts the rows that were dropped.
func (t *Table[Row]) Dropped() int { return t.dropped }

// dropLighterHalf also drops the rows that tie with that half.
func (t *Table[Row]) dropLighterHalf() {
	weights := make([]float64, 0, len(t.rows))
	for _, c := range t.rows {
		weights = append(weights, t.weight(&c.row)+c.credit)
	}
	slices.Sort(weights)
	t.credit = max(t.credit, weights[t.keep-1])
	maps.DeleteFunc(t.rows, func(_ string, c *credited[Row]) bool { return t.weight(&c.row)+c.credit <= t.credit })
	t.dropped += len(weights) - len(t.rows)
}

// Sorted returns the rows by weight and then by the alphabet, after telling each its name.
func (t *Table[Row]) Sorted(setName func(*Row, string)) []*Row {
	type weighed struct {
		name   string
		row    *Row
		weight float64
	}
	all := make([]weighed, 0, len(t.rows))
	for name, c := range t.rows {
		all = append(all, weighed{name, &c.row, t.weight(&c.row)})
	}
	slices.SortFunc(all, func(a, b weighed) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.name, b.name)) })
	rows := make([]*Row, len(all))
	for i, w := range all {
		setName(w.row, w.name)
		rows[i] = w.row
	}
	return rows
}
