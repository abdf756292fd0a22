package input

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/input/bundle"
	"github.com/klogtrace/klogtrace/internal/input/export"
	"github.com/klogtrace/klogtrace/parser"
)

// klog prints neither year nor zone. So before the files of a bundle are read, each is skimmed for what it shows of the time.
const (
	skimmedBytes = 16 << 20 // of each file
	// Of each log, these are parsed: its first lines, then those that tell of trouble, and its last.
	firstSkimmed, mostSkimmed = 50, 1000
	longestLine               = 8 << 10
)

// A timeEvidence is what one log shows about its clock.
type timeEvidence struct {
	name  string
	lines []string // until they are parsed
	last  string

	// zoned are times of entries that show their zone. Those of unzoned are wall clocks, held as UTC.
	zoned, unzoned []time.Time
	fullDate       time.Time // any that it shows
	lacksYear      bool      // in its first entry
	showsOffset    bool
	offset         time.Duration
	journalHost    string

	dating dating
}

// surveyLogs skims what can be read twice. The reading itself reports any error.
func (r *reading) surveyLogs(ctx context.Context, logs [][]*bundle.File, outer *survey) *survey {
	s := newSurvey(outer, r.cfg.Parser.Now())
	for _, files := range logs {
		for _, f := range files {
			if r.Follow || ctx.Err() != nil || !f.Named && !bundle.MayBeLog(f.Name) {
				continue
			}
			content, err := f.Preview(ctx)
			if err == nil {
				sample, _ := content.Sample(export.SampleBytes, true)
				s.skim(files[len(files)-1].Name, export.Detect(sample, r.exportOptions()), content)
			}
			content.Close()
		}
	}
	s.finish()
	return s
}

func (s *survey) skim(file string, format *export.Format, text io.Reader) {
	if !format.Promising {
		return
	}
	if !format.IsOrdinary() && !format.HasSections {
		text = io.LimitReader(text, export.SampleBytes) // it has times of its own, and is slow to decode
	}
	var log *timeEvidence
	var name logName
	var goesOn bool
	skimmed := make(map[*timeEvidence]bool)
	ignore := func(string) {}
	_ = format.Read(io.LimitReader(text, skimmedBytes), export.Output{Note: ignore, Gap: ignore, Record: func(rec *export.Record) {
		if section := format.Section(rec); log == nil || section != name.section {
			name = logName{file, section}
			log = s.evidenceOf(name)
			skimmed[log] = true
		}
		if log.fullDate.IsZero() {
			log.fullDate = rec.Time
		}
		if !goesOn && rec.Event == nil {
			log.add(rec.Text)
		}
		goesOn = rec.Partial
	}})
	for log := range skimmed {
		log.read()
	}
}

func (s *survey) evidenceOf(name logName) *timeEvidence {
	if s.logs[name] == nil {
		s.logs[name] = &timeEvidence{name: strings.TrimSpace(name.file + " " + name.section)}
		s.all = append(s.all, s.logs[name])
	}
	return s.logs[name]
}

var signsOfTrouble = []string{`"code":5`, `"code":429`, "latency.k8s.io/total", "(total time: "}

func (log *timeEvidence) add(line string) {
	if line == "" || len(line) > longestLine || strings.HasPrefix(line, "Trace[") {
		return
	}
	hasSign := func(sign string) bool { return strings.Contains(line, sign) }
	switch count := len(log.lines) + len(log.zoned) + len(log.unzoned); {
	case count < firstSkimmed, count < mostSkimmed && (line[0] == 'E' || line[0] == 'W' || slices.ContainsFunc(signsOfTrouble, hasSign)):
		log.lines = append(log.lines, strings.Clone(line))
		log.last = ""
	default:
		log.last = line
	}
}

var (
	// dateInHeading matches the first line of journalctl, and that of a file that klog writes itself.
	dateInHeading = regexp.MustCompile(`^(?:\* )?(?:-- (?:Logs|Journal) begins? at .* ends? at \S+|Log file created at:) (\d{4})[-/](\d\d)[-/](\d\d)`)
	printedOffset = regexp.MustCompile(`(?:"ts":|\btime=)"[\d-]{10}T[\d:.]+([+-]\d\d):?(\d\d)"`)
	syslogPrefix  = regexp.MustCompile(`^\S+ +\d+ [\d:.]+ (\S+) [^ \[]+\[\d+\]: `)
)

// read parses the lines that have been kept. It does so in two zones and in a year that no log has, to see what is the line's own.
func (log *timeEvidence) read() {
	defer func() { _ = recover() }() // the reading meets the same fault, and reports it
	lines := append(log.lines, log.last)
	log.lines = nil
	log.last = ""
	farFuture := func() time.Time { return time.Date(2097, 1, 1, 0, 0, 0, 0, time.UTC) }
	inUTC := parser.NewParser(parser.Options{Now: farFuture})
	elsewhere := parser.NewParser(parser.Options{Now: farFuture, Location: time.FixedZone("", 1)})
	assembler := parser.NewAssembler(parser.Options{}, func(e *parser.Entry) {
		ev, other := inUTC.Parse(e), elsewhere.Parse(e)
		if ev.Time.Equal(farFuture()) {
			return
		}
		hasYear := ev.Time.Year() < 2090
		log.lacksYear = log.lacksYear || !hasYear
		if hasYear && log.fullDate.IsZero() {
			log.fullDate = ev.Time
		}
		if ev.Time.Equal(other.Time) {
			log.zoned = append(log.zoned, ev.Time)
		} else {
			log.unzoned = append(log.unzoned, ev.Time)
		}
	})
	for _, line := range lines[:min(len(lines), firstSkimmed)] {
		log.noteHeading(line)
	}
	for _, line := range lines {
		assembler.Add(&parser.Line{Text: line})
	}
	assembler.Flush()
	log.showsOffset = log.showsOffset && len(log.zoned) > 0
}

func (log *timeEvidence) noteHeading(line string) {
	if found := dateInHeading.FindStringSubmatch(line); found != nil {
		log.fullDate, _ = time.Parse("20060102", strings.Join(found[1:], "")) // zero if there is no such day
	}
	start := line[:min(len(line), 160)]
	if found := printedOffset.FindStringSubmatch(start); found != nil {
		log.offset, _ = time.ParseDuration(found[1] + "h" + found[2] + "m") // they are digits
		log.showsOffset = true
	}
	if found := syslogPrefix.FindStringSubmatch(start); found != nil {
		log.journalHost = found[1]
	}
}
