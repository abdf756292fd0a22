package parser

import (
	"reflect"
	"strings"
)

// Clone returns a copy that stays valid, and shares no memory with the event or its lines.
func (ev *Event) Clone() *Event {
	clone := *ev
	detach(reflect.ValueOf(&clone).Elem())
	return &clone
}

// detach replaces all that a value points to with copies. It follows the types, so a new field needs no code here.
func detach(value reflect.Value) {
	if !value.CanSet() { // the inside of a time.Time, which never changes
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(strings.Clone(value.String()))
	case reflect.Struct:
		for i := range value.NumField() {
			detach(value.Field(i))
		}
	case reflect.Pointer:
		if !value.IsNil() {
			copied := reflect.New(value.Type().Elem())
			copied.Elem().Set(value.Elem())
			detach(copied.Elem())
			value.Set(copied)
		}
	case reflect.Slice:
		if !value.IsNil() {
			copied := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
			reflect.Copy(copied, value)
			for i := range copied.Len() {
				detach(copied.Index(i))
			}
			value.Set(copied)
		}
	default:
	}
}
