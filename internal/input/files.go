package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klogtrace/klogtrace/internal/input/bundle"
	"github.com/klogtrace/klogtrace/internal/input/export"
)

// A fileGroup is the files on the command line, or those in a folder or archive that is named there.
type fileGroup struct {
	isAlone bool // the one file on the command line, so that nothing can overlap with it

	read, passedOver atomic.Int64
	listed           atomic.Int64
	failed           atomic.Bool
	pastLimit        atomic.Bool
}

// mostListed is how many files of a folder or archive are named to the user, of those that are no ordinary logs.
const mostListed = 5

func (r *reading) readFiles(ctx context.Context, files []*bundle.File, in *fileGroup, outer *survey) {
	logs := bundle.Logs(files)
	survey := r.surveyLogs(ctx, logs, outer)
	var followed sync.WaitGroup
	for _, log := range logs {
		if r.Follow {
			followed.Go(func() { r.readLog(ctx, log, in, survey) })
		} else {
			r.readLog(ctx, log, in, survey)
		}
	}
	followed.Wait()
}

// readLog reads the rotated files of one log, as one.
func (r *reading) readLog(ctx context.Context, files []*bundle.File, in *fileGroup, survey *survey) {
	newest := files[len(files)-1]
	stream := r.newStream(newest.Name)
	stream.survey = survey
	defer r.closeStream(stream)
	for _, f := range files {
		if in.pastLimit.Load() || ctx.Err() != nil && !f.Named {
			break
		}
		r.endFile(f, in, r.readFile(ctx, f, in, r.Follow && f == newest, stream))
	}
}

var errNoLog = errors.New("holds no log of Kubernetes")

// endFile deals with how the reading of a file has ended.
func (r *reading) endFile(f *bundle.File, in *fileGroup, err error) {
	switch {
	case err == nil, errors.Is(err, bundle.ErrStopped) && !f.Named:
	case errors.Is(err, bundle.ErrStopped):
		r.tasks <- func() { r.gap(fmt.Sprintf("%s: %v", f.Name, err)) }
	case !f.Named && (errors.Is(err, errNoLog) || errors.Is(err, bundle.ErrBinary) || errors.Is(err, bundle.ErrWorkbook)):
		in.passedOver.Add(1)
	default:
		in.failed.Store(true)
		if errors.As(err, new(*bundle.LimitError)) && f.InArchive() {
			in.pastLimit.Store(true)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("is cut off, so download or copy it again: %w", err)
		}
		r.fail(f.Name, err)
	}
}

func (r *reading) readFile(ctx context.Context, f *bundle.File, in *fileGroup, follow bool, stream *Stream) error {
	if !f.Named && !bundle.MayBeLog(f.Name) {
		return errNoLog
	}
	content, err := f.Open(ctx, follow)
	defer content.Close() //nolint:staticcheck // it is never nil
	if content.IsBundle && !errors.As(err, new(*bundle.LimitError)) {
		return errors.Join(err, r.readBundle(ctx, f, content.Members, in, stream.survey, err == nil))
	}
	if err == nil && f.ListsWhatIsMissing() {
		return r.readMissing(f, content)
	} else if err == nil {
		err = r.readText(f, content, in, stream)
	}
	if content.Live() && errors.Is(err, bundle.ErrStopped) {
		return nil // that is how a pipe is meant to end
	}
	return err
}

func (r *reading) readBundle(ctx context.Context, f *bundle.File, members []*bundle.File, in *fileGroup, outer *survey, isWhole bool) error {
	if !f.Named {
		r.readFiles(ctx, members, in, outer)
		if !f.InArchive() {
			in.pastLimit.Store(false) // each archive in a folder has limits of its own
		}
		return nil
	}
	inside := new(fileGroup)
	r.readFiles(ctx, members, inside, outer)
	read, passedOver := inside.read.Load(), inside.passedOver.Load()
	if !isWhole || inside.failed.Load() && read == 0 {
		return nil // the errors say it all
	}
	if ctx.Err() != nil && !r.Follow {
		return bundle.ErrStopped
	}
	if read == 0 && !r.Follow {
		return fmt.Errorf("%w among its %s; name a file to be told what it looks like", errNoLog, countOfFiles(passedOver))
	}
	r.say("%s: read %s, and passed over %d with no log of Kubernetes", f.Name, countOfFiles(read), passedOver)
	return nil
}

// readMissing repeats what could not be gathered for an archive.
func (r *reading) readMissing(f *bundle.File, content *bundle.Content) error {
	list, err := content.Sample(export.SampleBytes, true)
	for line := range strings.Lines(list) {
		r.tasks <- func() { r.gap(f.Name + ": " + strings.TrimSpace(line)) }
	}
	return err
}

func countOfFiles(n int64) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", n)
}

func (r *reading) readText(f *bundle.File, content *bundle.Content, in *fileGroup, stream *Stream) error {
	sample, err := content.Sample(export.SampleBytes, r.ForReport && !r.Follow)
	if err != nil {
		return err
	}
	if f.Named && r.ForReport && !in.isAlone && !r.Follow && strings.TrimSpace(sample) == "" {
		r.say("%s: is empty", f.Name)
	}
	if err := export.Damage(sample); err != nil && (f.Named || strings.Contains(path.Base(f.Name), ".log")) {
		return err
	}
	format := export.Detect(sample, r.exportOptions())
	if !f.Named && !format.Promising {
		return errNoLog
	}
	in.read.Add(1)
	if !format.IsOrdinary() && format.Promising && (f.Named || in.listed.Add(1) <= mostListed) {
		r.say("reading %s as %v", f.Name, format)
	}
	from := &file{name: f.Name, cluster: f.ClusterName(), isPlain: format.Plain, hasSections: format.HasSections, mayOverlap: !in.isAlone, survey: stream.survey}
	if f.IsPipe || r.Follow { // so it has not been skimmed
		from.survey = newSurvey(stream.survey, r.cfg.Parser.Now())
		from.survey.skim(stream.name, format, strings.NewReader(sample))
		from.survey.finish()
	}
	if format.Plain {
		from.server = f.Server()
		from.container = f.Container()
	}
	to := &feed{reading: r, stream: stream, file: from, progress: func() Progress {
		p := Progress{Name: f.Name, Bytes: content.Done(), Size: content.Size}
		if p.Size > 0 {
			p.Share = float64(p.Bytes) / float64(p.Size)
		}
		return p
	}}
	if content.Live() {
		r.markLive(to.stream)
	}
	r.tasks <- func() { to.stream.foresee(from, sample) }
	err = format.Read(flushingReader{content, to}, to.output())
	to.flush()
	if holes := content.HoleBytes(); holes > 0 {
		to.note(fmt.Sprintf("skipped %d NUL bytes, which copytruncate or a crash leaves", holes))
	}
	if err == nil && strings.TrimSpace(sample) != "" && !format.Promising || format.IsPartlyUnderstood() {
		r.hintIfUnrecognised(to, format)
	}
	return err
}

// hintIfUnrecognised waits for the file's events, since a log may start with anything.
func (r *reading) hintIfUnrecognised(to *feed, format *export.Format) {
	r.tasks <- func() {
		to.stream.afterFlush = append(to.stream.afterFlush, func() {
			if format.IsPartlyUnderstood() && to.file.recognised {
				r.gap(fmt.Sprintf("%s: only some lines are recognised. It looks like %s", to.file.name, format.Hint()))
			} else if !to.file.recognised {
				r.Say(fmt.Sprintf("%s: nothing is recognised. It looks like %s", to.file.name, format.Hint()))
			}
		})
	}
}

func (r *reading) exportOptions() export.Options {
	opts := export.Options{Location: r.cfg.Parser.Location}
	if readsRecords(r.cfg) {
		opts.TextKeys = r.cfg.TextKeys
		opts.SourceKeys = r.cfg.SourceKeys
	}
	return opts
}

func (r *reading) readStore(ctx context.Context) {
	name := r.Store.Name()
	progress := Progress{Name: name}
	to := &feed{reading: r, stream: r.newStream(name), file: &file{name: name}, progress: func() Progress { return progress }}
	err := r.Store.Read(ctx, export.NewDecoder(r.exportOptions(), to.output()), func(share float64) {
		progress.Share = share
		to.flush()
	})
	to.flush()
	r.closeStream(to.stream)
	switch {
	case err != nil && ctx.Err() != nil:
		to.gap(bundle.ErrStopped.Error())
	case err != nil && to.records > 0:
		r.fail(name, fmt.Errorf("the answer is cut short after %d entries: %w", to.records, err))
	case err != nil:
		r.fail(name, err)
	default:
		r.tasks <- func() {
			if !to.file.recognised && to.records > 0 {
				r.Say(fmt.Sprintf("%s: nothing is recognised in its %d entries; narrow --selector to the control plane, or name their text with --text-key", name, to.records))
			}
		}
	}
}
