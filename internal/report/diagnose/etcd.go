package diagnose

import (
	"slices"
	"time"
)

// refineEtcd says what kind of trouble etcd had. Findings that overlap are one
// stall, so one line about a disk or a leader speaks for them all.
func (sc *scene) refineEtcd(findings []*finding, usesKine bool) {
	ofStore := only(findings, func(f *finding) bool { return f.cause.isStore() })
	for _, stall := range chains(ofStore, spanOfFinding, episodeGap, 0) {
		root := sc.rootOf(stall)
		shown := root != Etcd || slices.ContainsFunc(stall, func(f *finding) bool { return f.shown })
		if root == Etcd && usesKine {
			root = Datastore
		}
		for _, f := range stall {
			// A leader whose disk stalls is voted out, so the election is then an effect.
			if f.cause == Etcd || f.cause == EtcdElection && root == EtcdDisk {
				f.cause = root
			}
			f.shown = shown
		}
	}
}

// rootOf returns the first particular trouble in a stall, or Etcd.
func (sc *scene) rootOf(stall []*finding) Cause {
	if i := slices.IndexFunc(stall, func(f *finding) bool { return f.cause != Etcd }); i >= 0 {
		return stall[i].cause
	}
	// A few dials fail in healthy clusters too. They count where requests failed with them.
	failed := slices.ContainsFunc(stall, (*finding).isError)
	if failed && slices.ContainsFunc(sc.signsDuring(spanOfAll(stall)), func(s *sign) bool { return s.cause == EtcdUnreachable }) {
		return EtcdUnreachable
	}
	return Etcd
}

func (sc *scene) signsDuring(s Span) []*sign {
	return between(sc.signs, s.widened(episodeGap), func(s *sign) time.Time { return s.End })
}
