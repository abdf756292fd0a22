package sinktest

import (
	"cmp"
	"errors"
	"testing"
)

// ExpectKind checks that an error wraps one such as sink.ErrBusy.
func ExpectKind(t testing.TB, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got the error %v, want one that wraps %q", err, kind)
	}
}

// ExpectOtherKind checks that there is an error, and that it does not wrap kind.
func ExpectOtherKind(t testing.TB, err, kind error) {
	t.Helper()
	if err == nil || errors.Is(err, kind) {
		t.Errorf("got the error %v, want one that does not wrap %q", err, kind)
	}
}

// ExpectWithin checks that a value lies between two others, or is one of them.
func ExpectWithin[T cmp.Ordered](t testing.TB, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}
