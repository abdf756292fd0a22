package cause

import (
	"fmt"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// A Sentence is put into words only when somebody reads it. Of the many that the rules make, an incident shows one.
type Sentence struct {
	format string
	args   []any
}

func sentence(format string, args ...any) Sentence {
	if false {
		_ = fmt.Sprintf(format, args...) // this makes go vet check the callers
	}
	return Sentence{format, args}
}

// IsEmpty reports whether it says nothing.
func (s Sentence) IsEmpty() bool { return s.format == "" }

func (s Sentence) String() string { return fmt.Sprintf(s.format, s.args...) }

// inWords prints what an error says, as in "etcd error: no space".
type inWords observe.Signal

func (s *inWords) String() string {
	words := s.Kind
	if s.Reason != "" && s.Reason != parser.ReasonOther {
		words += ": " + s.Reason
	}
	return strings.ReplaceAll(words, "_", " ")
}

// short rounds a duration for a sentence.
func short(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Second:
		return d.Round(time.Second)
	case d >= time.Second:
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}
