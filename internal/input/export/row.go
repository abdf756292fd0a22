package export

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// A row is a JSON object or a line of a table. Its values are found by name, in
// any letter case. A name with dots also leads into nested objects.
type row struct {
	cells  []cell
	object string // the JSON that it came from, if any
}

type cell struct{ name, text string }

func rowOfObject(object string) row {
	r := row{object: object}
	if object != "" {
		r.cells = make([]cell, 0, 12)
	}
	for key, value := range rawjson.Members(object) {
		if value != "null" {
			r.cells = append(r.cells, cell{key, rawjson.Text(value)})
		}
	}
	return r
}

func (r row) find(name string) (text string, found bool) {
	for _, c := range r.cells {
		if len(c.name) > len(name) || !strings.EqualFold(c.name, name[:len(c.name)]) {
			continue
		}
		rest := name[len(c.name):]
		if rest == "" {
			return c.text, true
		}
		if rest[0] == '.' && strings.HasPrefix(c.text, "{") {
			if text, found = rowOfObject(c.text).find(rest[1:]); found {
				return text, true
			}
		}
	}
	return "", false
}

// names are the ways in which one value may be named, the best first.
type names []string

func (r row) has(alternatives names) bool {
	for _, name := range alternatives {
		if _, found := r.find(name); found {
			return true
		}
	}
	return false
}

// get returns the first value that is not empty.
func (r row) get(alternatives ...string) string {
	for _, name := range alternatives {
		if text, _ := r.find(name); text != "" {
			return text
		}
	}
	return ""
}

// under returns the values below a name, be they nested or have dotted names.
func (r row) under(name string) []cell {
	nested, _ := r.find(name)
	cells := rowOfObject(nested).cells
	for _, c := range r.cells {
		if rest, ok := strings.CutPrefix(c.name, name+"."); ok && c.text != "" {
			cells = append(cells, cell{strings.Trim(rest, `"`), c.text})
		}
	}
	return cells
}

// withLabels returns the row with the labels that it keeps in an object of their own.
func (r row) withLabels() row {
	cells := r.cells[:len(r.cells):len(r.cells)]
	for _, name := range []string{"labels", "fields", "kubernetes", "resource.attributes"} {
		cells = append(cells, r.under(name)...)
	}
	return row{cells: cells}
}
