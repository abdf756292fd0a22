package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

// A state keeps the carry-over in state_dir.
type state struct {
	carry *carry.Carry
	log   *slog.Logger
	// Without state_dir these are nil and "".
	dir     *statedir.Dir
	journal *statedir.Journal
	agent   string
	// guardsQueue says that the state file must exist before anything is queued.
	// Its version makes an older release refuse the directory, and not strand the queue.
	guardsQueue bool
}

// openDir locks state_dir, or a default directory for a sink that needs a queue. It returns nil if there is to be none.
func openDir(cfg *config.Delivery, log *slog.Logger) (*statedir.Dir, error) {
	switch {
	case cfg.StateDir != "":
		return statedir.Open(cfg.StateDir)
	case !cfg.WantsQueue():
		return nil, nil
	}
	dir, err := statedir.OpenDefault(cfg.Destination())
	if err != nil {
		log.Warn("there is no queue, so each flush waits for the target, and an outage or a kill can lose lines; "+
			"set state_dir to a directory that lasts", "error", err)
		return nil, nil
	}
	log.Info("state_dir is not set, so the queue is in a default directory", "path", dir.Path(""))
	return dir, nil
}

// openState fills an empty carry-over from a directory, which may be nil, and closes that after an error.
// A full disk does not stop it, since the queue must be able to drain.
func openState(dir *statedir.Dir, held *carry.Carry, log *slog.Logger, now time.Time) (*state, error) {
	s := &state{carry: held, log: log, dir: dir}
	if dir == nil {
		return s, nil
	}
	s.journal = s.dir.Journal()
	if err := s.restore(now); err != nil {
		s.close()
		return nil, err
	}
	var err error
	if s.agent, err = s.dir.Agent(); err != nil {
		log.Warn("state_dir: the host's name stands for this agent in ids", "error", err)
	}
	if s.journal.NeedsRewrite() {
		if err := s.rewrite(); err != nil {
			log.Warn("cannot write to state_dir", "error", err)
		}
	}
	return s, nil
}

func (s *state) restore(now time.Time) error {
	file, exists, err := s.journal.Read()
	if err != nil || !exists {
		return err
	}
	resumeAt, damage := s.carry.Restore(file)
	switch {
	case errors.Is(damage, carry.ErrNewerFormat):
		return fmt.Errorf("cannot use %s: %w; run that release, or name another directory", s.journal.Path(), damage)
	case damage != nil:
		aside, err := s.journal.SetAside(now)
		if err != nil {
			return err
		}
		s.log.Error("the state file is damaged and has been set aside; only what could be read of it is sent", "path", aside, "error", damage)
	case resumeAt > 0:
		return s.journal.Resume(int64(resumeAt))
	}
	return nil
}

// save writes what has changed, if that cannot wait. It is called under the Flusher's lock.
func (s *state) save() error {
	var err error
	switch {
	case s.journal == nil:
		s.carry.Saved()
	case !s.carry.Dirty() && !s.guardsQueue:
	case s.journal.NeedsRewrite():
		err = s.rewrite()
	case s.carry.Dirty():
		err = s.appendChanges()
	}
	if err != nil {
		return fmt.Errorf("cannot write to state_dir: %w", err)
	}
	return nil
}

func (s *state) appendChanges() error {
	changes, err := s.carry.Changes()
	if err != nil {
		return err
	}
	if err := s.journal.Append(changes); err != nil {
		return err
	}
	s.carry.Saved()
	return nil
}

// rewrite waits for a sync. It is needed at the first start, and if somebody removes the file.
func (s *state) rewrite() error {
	whole, err := s.carry.Whole()
	if err != nil {
		return err
	}
	if err := s.journal.Rewrite(s.journal.Mark(), whole); err != nil {
		return err
	}
	s.carry.Saved()
	return nil
}

// shorten replaces a long state file by one without its history. It holds the
// Flusher's lock only to copy the carry-over, so no flush waits for the sync.
func (s *state) shorten(lock sync.Locker) error {
	if s.journal == nil || !s.journal.IsLong() || s.journal.NeedsRewrite() {
		return nil
	}
	whole, upTo, err := s.snapshot(lock)
	if err != nil {
		return err
	}
	return s.journal.Rewrite(upTo, whole)
}

func (s *state) snapshot(lock sync.Locker) (whole []byte, upTo statedir.Mark, err error) {
	lock.Lock()
	defer lock.Unlock()
	// Later changes must fit the old file and the new one alike.
	if err := s.appendChanges(); err != nil {
		return nil, upTo, err
	}
	whole, err = s.carry.Whole()
	return whole, s.journal.Mark(), err
}

func (s *state) close() {
	if s.dir != nil {
		s.journal.Close()
		s.dir.Close()
	}
}
