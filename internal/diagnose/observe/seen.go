package observe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// Seen is what kinds of log there were.
type Seen struct {
	// Version is the API server's, as logged last.
	Version   string
	versionAt time.Time

	Audit, HTTPLines, RequestTraces, Etcd, Datastore bool
	// ServerLines were an API server's, ClientLines a client's, and UnknownLines could be either.
	ServerLines, ClientLines, UnknownLines bool
	// SlowAudited says that an audited request was slow, and Annotated that one had latency annotations.
	SlowAudited, Annotated bool
	// Headless counts the traces without a first line, and HeadlessInEtcd those of them with calls of etcd.
	Headless, HeadlessInEtcd int
	CutByPager               int
}

func (s *Seen) note(ev *event.Event, role Role) {
	switch {
	case ev.Audit != nil:
		s.Audit = true
		s.SlowAudited = s.SlowAudited || ev.Cause != nil
		s.Annotated = s.Annotated || len(ev.Audit.Latency) > 0
	case role == Etcd:
		s.Etcd = true
	case role == Datastore:
		s.Datastore = true
	case role == APIServer:
		s.ServerLines = true
		s.HTTPLines = s.HTTPLines || ev.Kind == parser.KindHTTPRequest
	case role == Unknown:
		s.UnknownLines = true
	default:
		s.ClientLines = true
	}
	if ev.Trace != nil {
		s.noteTrace(ev)
	}
	if ev.Kind == parser.KindVersion && role == APIServer {
		version := strings.Clone(cutName(ev.Field("version")))
		if ev.Time.After(s.versionAt) || ev.Time.Equal(s.versionAt) && version > s.Version {
			s.Version = version
			s.versionAt = ev.Time
		}
	}
}

func (s *Seen) noteTrace(ev *event.Event) {
	s.RequestTraces = s.RequestTraces || ev.Request != nil
	if ev.Problem == "" {
		return
	}
	if first, _, _ := strings.Cut(ev.Raw, "\n"); strings.HasSuffix(first, ">") {
		s.CutByPager++
	}
	if ev.Problem == parser.ProblemNoHeader {
		s.Headless++
		if slices.ContainsFunc(ev.Trace.Steps, func(step parser.Step) bool { return parser.ClassOfStep(step.Name) == parser.ClassEtcd }) {
			s.HeadlessInEtcd++
		}
	}
}

// TracesByDefault reports whether the version is known to print traces without -v=2.
func (s *Seen) TracesByDefault() bool {
	var major, minor int
	_, err := fmt.Sscanf(s.Version, "v%d.%d", &major, &minor)
	return err == nil && minor < 31
}

// Add takes in the kinds of log that another observer saw, as far as advice depends on them.
func (s *Seen) Add(other *Seen) {
	s.Audit = s.Audit || other.Audit
	s.RequestTraces = s.RequestTraces || other.RequestTraces
	s.Etcd = s.Etcd || other.Etcd
	s.Datastore = s.Datastore || other.Datastore
	s.ServerLines = s.ServerLines || other.ServerLines
	if other.versionAt.After(s.versionAt) {
		s.Version = other.Version
		s.versionAt = other.versionAt
	}
}
