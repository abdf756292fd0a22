package notify

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

const stateFile = "notifications.json"

// A state is what has been told and what waits, so that a restart repeats nothing and forgets nothing. It holds no secret.
type state struct {
	// Firing has the alerts by their labels.
	Firing map[string]alert `json:"firing"`
	// Told has the incidents that the webhook has heard of, each as it last heard.
	Told map[string]*diagnose.Incident `json:"told"`
	// Waiting has the messages of each receiver, oldest first.
	Waiting map[string][]*message `json:"waiting"`
}

func (n *Notifier) load() {
	n.state = state{Firing: map[string]alert{}, Told: map[string]*diagnose.Incident{}, Waiting: map[string][]*message{}}
	if n.env.StateDir == "" {
		return
	}
	var saved state
	data, err := os.ReadFile(filepath.Join(n.env.StateDir, stateFile))
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			n.env.Log.Warn("open incidents may be told again, as the record of notifications cannot be read", "error", err)
		}
		return
	}
	maps.Copy(n.Firing, saved.Firing)
	maps.Copy(n.Told, saved.Told)
	maps.DeleteFunc(n.Told, func(_ string, inc *diagnose.Incident) bool { return inc == nil })
	for _, r := range n.receivers {
		n.Waiting[r.key] = slices.DeleteFunc(saved.Waiting[r.key], func(m *message) bool { return m == nil })
	}
}

// save does not sync, because state_dir usually shares a disk with etcd.
func (n *Notifier) save() {
	n.saving.Lock()
	defer n.saving.Unlock()
	data, err := n.takeUnsaved()
	path := filepath.Join(n.env.StateDir, stateFile)
	if data != nil {
		if err = os.WriteFile(path+".new", data, 0o600); err == nil {
			err = os.Rename(path+".new", path)
		}
	}
	if err != nil {
		n.env.Log.Warn("a restart may repeat or lose notifications, as their record cannot be written", "error", err)
	}
}

// takeUnsaved returns nil if there is nothing to write.
func (n *Notifier) takeUnsaved() ([]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.unsaved || n.env.StateDir == "" {
		return nil, nil
	}
	n.unsaved = false
	return json.Marshal(n.state)
}
