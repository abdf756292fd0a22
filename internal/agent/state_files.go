package agent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/klogtrace/klogtrace/internal/config"
)

// The small files of state_dir. They hold no line of a log, so shipping goes on without them.
const (
	zonesFile     = "zones.json"
	incidentsFile = "incidents.json"
	redactKeyFile = "redact_key.json"
)

// keepRedactKey makes a random key that of the first start, so that stand-ins stay the same.
func (s *state) keepRedactKey(cfg *config.Events) {
	if !cfg.RedactKeyIsRandom {
		return
	}
	var saved config.Secret
	s.readJSON(redactKeyFile, &saved)
	if saved != "" {
		cfg.RedactKey = saved
	} else {
		s.writeJSON(redactKeyFile, cfg.RedactKey)
	}
}

// readJSON leaves the value as it is if there is no such file.
func (s *state) readJSON(name string, value any) {
	if s.dir == nil {
		return
	}
	content, err := os.ReadFile(s.dir.Path(name))
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("cannot read a file of state_dir, and starting without it", "file", name, "error", err)
	}
}

// writeJSON replaces a file, so that a kill leaves the old content or the new.
func (s *state) writeJSON(name string, value any) {
	if s.dir == nil {
		return
	}
	path := s.dir.Path(name)
	content, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path+".next", content, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".next", path)
	}
	if err != nil {
		s.log.Warn("cannot write a file of state_dir", "file", name, "error", err)
	}
}
