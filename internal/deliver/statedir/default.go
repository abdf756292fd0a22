package statedir

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// RootVariable is the environment variable that moves the default directories elsewhere.
	RootVariable = "KLOGTRACE_STATE_ROOT"
	usualRoot    = "/var/lib/klogtrace"
	// defaultPrefix starts the name of each default directory, as in output-3fa2b1c0-1.
	defaultPrefix = "output-"
)

// Root returns the directory under which instances without state_dir keep their state.
func Root() string { return cmp.Or(os.Getenv(RootVariable), usualRoot) }

// CheckRoot returns why Root cannot hold a queue, or nil. It writes nothing.
func CheckRoot() error {
	if err := checkWritable(nearestExisting(Root())); err != nil {
		return fmt.Errorf("%s cannot be written: %w", Root(), err)
	}
	if Root() != usualRoot {
		return nil // whoever named the place knows how long it lasts
	}
	return CheckLasting(Root())
}

// CheckLasting returns why a directory would not outlive the container or the pod of this process, or nil.
func CheckLasting(dir string) error {
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // without it, nothing speaks against the place
	if reason := mountOf(nearestExisting(dir), string(mounts)).whyItDoesNotLast(isInContainer()); reason != "" {
		return fmt.Errorf("%s %s", dir, reason)
	}
	return nil
}

// nearestExisting returns the real path of a directory, or of the one in which it would be made.
func nearestExisting(path string) string {
	path, _ = filepath.Abs(path) // without a working directory, no relative path can be used
	for {
		real, err := filepath.EvalSymlinks(path)
		if err == nil {
			return real
		}
		if filepath.Dir(path) == path {
			return path
		}
		path = filepath.Dir(path)
	}
}

// OpenDefault locks a directory under Root. It is named after the destination of
// its events, so an instance finds its queue again however the outputs are ordered.
func OpenDefault(destination string) (*Dir, error) {
	if err := CheckRoot(); err != nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(destination))
	for number := 1; ; number++ {
		d, err := Open(filepath.Join(Root(), fmt.Sprintf("%s%x-%d", defaultPrefix, hash[:4], number)))
		if err == nil {
			d.isDefault = true
		}
		if !errors.Is(err, errInUse) {
			return d, err
		}
	}
}

// haveOneDestination reports whether two default directories differ only in their number.
func haveOneDestination(path, other string) bool {
	const digits = "0123456789"
	return strings.TrimRight(path, digits) == strings.TrimRight(other, digits)
}
