package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/input"
)

const aboutFiles = "No FILE, or -, is standard input. A FILE may be a log, an export, a folder or an archive.\nNAME=FILE names its cluster."

// Sources are what a command was asked to read.
type sources struct {
	// files holds the value of --from, if that is read in their place.
	files []string
	store storeFlags
	// forReport says that the events are added up, and not passed on.
	forReport bool
	// onlyIncidents asks a store for nothing but events of that kind.
	onlyIncidents bool
	// since and until are the flags as typed, or "". A command that has them sets them before it reads.
	since, until string
	// follow makes the reading wait at the end of each file for more.
	follow bool
	// stop, once it is cancelled, ends the reading as the end of the input would. It may be nil.
	stop context.Context
	// gaps is set by the reading. Each is a sentence about input that is missing from the result.
	gaps []string
}

// readFiles gives a consumer the events of each file, or of the store. What cannot
// be read is reported and counted, and the rest is still read. The error is a
// mistake in the flags, or the consumer's own.
func (c *console) readFiles(cfg *config.Config, in *sources, consumer input.Consumer) (unread int, err error) {
	defer c.progress.clear()
	request := input.Request{
		Files: in.files, Stdin: c.stdin, Follow: in.follow, ForReport: in.forReport, Say: c.warn, Progress: c.progress.show,
	}
	if in.follow {
		request.Progress = nil // there is no end to make progress towards
	}
	ctx := cmp.Or(in.stop, context.Background())
	switch {
	case in.store.from == "":
	case in.follow:
		return 0, usageError{errors.New("--follow reads files and pipes, and cannot be used with --from")}
	case in.store.gathers():
		logs, err := c.gather(ctx, cfg, in)
		if err != nil {
			return 0, err
		}
		request.Files = nil
		request.Gathered = logs.Files
		in.gaps = logs.Missing
		unread = logs.Failed
		if ctx.Err() != nil {
			ctx = context.WithoutCancel(ctx) // Ctrl-C has ended the gathering, and what came is still read
		}
	default:
		var closeStore func()
		if request.Store, closeStore, err = openStore(cfg, in); err != nil {
			return 0, err
		}
		defer closeStore()
	}
	if in.forReport && cfg.Dropped != nil {
		consumer = &droppingConsumer{Consumer: consumer}
	}
	result, err := input.Read(ctx, &cfg.Pipeline, request, consumer)
	in.gaps = append(in.gaps, result.Gaps...)
	return unread + result.Unread, err
}

func failIf(failed bool) error {
	if failed {
		return errReported
	}
	return nil
}
