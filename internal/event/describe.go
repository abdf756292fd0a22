package event

import "github.com/klogtrace/klogtrace/parser"

// A Key describes one key that an event can have.
type Key struct {
	Name   string
	Value  any // a pointer to a value of the key's type; nil for an object or a list of objects
	Holds  Content
	IsList bool
	Keys   []*Key // of an object, or of each object of a list
}

// Keys describes every key of an event, but for "kubernetes" and "record", which come from Fluent Bit.
func Keys() []*Key {
	root := new(Key)
	w := walker{visitor: &describer{open: []*Key{root}}}
	w.event(&Event{Event: new(parser.Event), Origin: new(Origin)})
	return root.Keys
}

// A describer is the visitor of Keys.
type describer struct{ open []*Key }

func (d *describer) add(key *Key) *Key {
	parent := d.open[len(d.open)-1]
	parent.Keys = append(parent.Keys, key)
	return key
}

func (d *describer) value(name string, target any, holds Content) {
	d.add(&Key{Name: name, Value: target, Holds: holds})
}

func (d *describer) enter(name string, _ bool) bool {
	key := d.open[len(d.open)-1] // the object of a list is described by the list's key
	if name != "" {
		key = d.add(&Key{Name: name})
	}
	d.open = append(d.open, key)
	return true
}

func (d *describer) enterList(name string, _ int) int {
	d.open = append(d.open, d.add(&Key{Name: name, IsList: true}))
	return 1
}

func (d *describer) leave() { d.open = d.open[:len(d.open)-1] }
