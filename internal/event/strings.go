package event

import "github.com/klogtrace/klogtrace/parser"

// A String is one string of an event.
type String struct {
	Text  *string
	Holds Content
	Field string // the field's key, for the value of one
}

// Strings lists the strings of events. The zero value is ready.
type Strings struct {
	walker walker
	found  []String
}

// Of returns each string of an event that is neither empty nor Fixed. The list is valid until the next call.
func (s *Strings) Of(ev *Event) []String {
	clear(s.found)
	s.found = s.found[:0]
	s.walker.visitor = s
	s.walker.event(ev)
	return s.found
}

func (s *Strings) value(_ string, target any, holds Content) {
	if holds == Fixed {
		return
	}
	switch target := target.(type) {
	case *string:
		s.add(String{target, holds, ""})
	case *[]string:
		for i := range *target {
			s.add(String{&(*target)[i], holds, ""})
		}
	case *[]parser.Field:
		for i := range *target {
			f := &(*target)[i]
			s.add(String{&f.Key, Label, ""})
			s.add(String{&f.Value, holds, f.Key})
		}
	}
}

func (s *Strings) add(found String) {
	if *found.Text != "" {
		s.found = append(s.found, found)
	}
}

func (*Strings) enter(_ string, exists bool) bool   { return exists }
func (*Strings) enterList(_ string, length int) int { return length }
func (*Strings) leave()                             {}
