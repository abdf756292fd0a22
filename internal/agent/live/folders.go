package live

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/klogtrace/klogtrace/internal/agent/tailed"
	"github.com/klogtrace/klogtrace/internal/event"
)

// folders tells machines apart whose logs one agent tails from a folder for each, as the command does:
//
//	logs/cp-1/etcd.log  logs/cp-2/etcd.log
//
// Their tags do not show where a folder's name starts, and the logs of a single machine may well be in several folders.
type folders struct {
	mu    sync.Mutex
	byTag map[string]string
}

// serverOf returns the name of the machine that has the file of a tag, or "".
func (f *folders) serverOf(tag string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	server, isKnown := f.byTag[tag]
	if isKnown || len(f.byTag) >= maxLogs {
		return server
	}
	if file := tailed.File(tag); file != "" && hasTwin(filepath.Dir(file)) {
		server = event.ServerOfPath(file)
	}
	if f.byTag == nil {
		f.byTag = make(map[string]string)
	}
	f.byTag[tag] = server
	return server
}

// hasTwin reports whether a folder beside this one has the log of the same program of a control plane.
func hasTwin(folder string) bool {
	parent := filepath.Dir(folder)
	others, _ := os.ReadDir(parent) // without them, there is no twin
	for _, log := range []string{"kube-apiserver.log", "apiserver.log", "etcd.log"} {
		isTwin := func(other os.DirEntry) bool {
			return other.Name() != filepath.Base(folder) && exists(filepath.Join(parent, other.Name(), log))
		}
		if exists(filepath.Join(folder, log)) && slices.ContainsFunc(others, isTwin) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
