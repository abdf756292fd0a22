package parser

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// parseTrace reads the lines of a block. Whatever it cannot read makes the
// event malformed, and the rest is still used.
func (p *Parser) parseTrace(number string, parts []assemble.Part) {
	ev, t := &p.event, &p.trace
	*t = Trace{Number: number, Steps: t.Steps[:0]}
	p.traceFields = p.traceFields[:0]
	p.clocks = p.clocks[:0]
	ev.Kind = KindTrace
	ev.Trace = t

	hasAllSteps := ev.Problem == ""
	depth := 0
	if parts[0].Shape() != syntax.TraceHead {
		depth = len(parts[0].Text()) - len(strings.TrimLeft(parts[0].Text(), " "))
	}
	for len(parts) > 0 {
		var line assemble.Part
		line, parts = assemble.NextTraceLine(parts)
		if !p.parseTraceLine(&line, &depth) {
			hasAllSteps = false
			ev.Problem = cmp.Or(ev.Problem, ProblemMalformed)
		}
	}
	if !t.Start.IsZero() && len(p.clocks) == len(t.Steps) {
		placeSteps(t, p.clocks)
	}
	t.dropValues()
	p.findTraceCause(depth, hasAllSteps)
	p.describeLease(t.Duration)
	ev.Message = p.describeTrace()
}

// parseEmbeddedTrace reads a whole block that stood in one string.
func (p *Parser) parseEmbeddedTrace(block string) {
	e := assemble.Block(block)
	if p.event.Problem != ProblemTooLong {
		p.event.Problem = e.Problem()
	}
	p.parseTrace(e.TraceNumber(), e.Parts())
}

func (p *Parser) parseTraceLine(line *assemble.Part, depth *int) bool {
	text := syntax.SkipPadding(line.Text())
	switch line.Shape() {
	case syntax.TraceHead:
		return p.parseHead(text)
	case syntax.TraceStep:
		return p.parseItem(text[len("---"):], false, depth)
	case syntax.TraceSpan:
		return p.parseItem(text[len("["):], true, depth)
	case syntax.OldStep:
		return p.parseOldStep(text)
	case syntax.TraceEnd:
		total, _, _, ok := syntax.CutOldTimes(text)
		if ok {
			p.trace.Duration = total
		}
		return ok
	default:
		return false
	}
}

func (p *Parser) parseHead(text string) bool {
	t := &p.trace
	front, start, total, old, timed := syntax.CutHeadTimes(text)
	if !timed {
		return p.parseCutHead(text)
	}
	name, fields, named := syntax.CutQuoted(front)
	t.Name = name
	p.stamp.zonedStart = old
	var dated bool
	if old {
		t.Start, dated = parseOldStart(start)
	} else {
		t.Start, dated = parseStart(start)
	}
	var err error
	t.Duration, err = time.ParseDuration(total)
	return p.parseHeadFields(strings.TrimPrefix(fields, " ")) && named && dated && err == nil
}

// parseCutHead reads a first line that has no times. A terminal has cut it at the edge
// of the screen, where a pager puts ">". The fields before the cut still hold.
func (p *Parser) parseCutHead(text string) bool {
	t := &p.trace
	text = strings.TrimSuffix(syntax.TrimEnd(text), ">")
	name, fields, named := syntax.CutQuoted(text)
	t.Name = name
	if !named {
		return false
	}
	if p.event.Problem == "" {
		p.event.Problem = ProblemIncomplete
	}
	p.parseCutFields(strings.TrimPrefix(fields, " "))
	return true
}

// parseStart reads "30-Mar-2026 17:57:44.622" as a wall clock in UTC.
func parseStart(s string) (time.Time, bool) {
	if len(s) != len("30-Mar-2026 17:57:44.622") || s[2] != '-' || s[6] != '-' || s[11] != ' ' {
		return time.Time{}, false
	}
	day, month := syntax.TwoDigits(s), syntax.MonthNamed(s[3:6])
	year, digits := syntax.LeadingNumber(s[7:])
	clock, ok := syntax.ParseClock(s[12:])
	t := time.Date(year, month, day, 0, 0, 0, int(clock), time.UTC)
	if !ok || day < 1 || day > 31 || month == 0 || digits != 4 || !syntax.PlausibleTime(t) {
		return time.Time{}, false
	}
	return t, true
}

// parseOldStart reads "2019-03-14 11:14:59.4001002 +0300 MSK m=+911.25".
func parseOldStart(s string) (time.Time, bool) {
	words := strings.SplitN(s, " ", 4)
	t, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(words[:min(len(words), 3)], " "))
	if err != nil || !syntax.PlausibleTime(t) {
		return time.Time{}, false
	}
	return t, true
}

// parseItem reads `"Txn call completed" err:<nil> 1101ms (17:57:45.722)]`.
// Depth comes from the brackets, because flattening loses the indentation.
func (p *Parser) parseItem(text string, span bool, depth *int) bool {
	front, clock, closes, ok := syntax.CutClock(text)
	space := strings.LastIndexByte(front, ' ')
	if !ok || space < 0 {
		return false
	}
	millis, err := strconv.ParseInt(front[space+1:], 10, 40)
	name, fields, named := syntax.CutQuoted(front[:space])
	if err != nil || !named {
		return false
	}
	step := Step{Span: span, Depth: min(*depth, assemble.MaxSpanDepth), Name: name, Duration: time.Duration(millis) * time.Millisecond}
	step.Fields, ok = p.splitFields(strings.TrimPrefix(fields, " "))
	p.trace.Steps = append(p.trace.Steps, step)
	p.clocks = append(p.clocks, clock)
	if span {
		*depth++
	}
	*depth = max(*depth-closes, 0)
	return ok
}

// parseOldStep reads "[1.8s] [1.7s] Writing http response done count:60".
func (p *Parser) parseOldStep(text string) bool {
	cumulative, own, name, ok := syntax.CutOldTimes(text)
	if !ok {
		return false
	}
	step := Step{Name: name, Offset: cumulative - own, Duration: own}
	for at := range len(name) {
		// A colon before a space is prose, as in "Listed items: 5".
		if name[at] == ' ' && startsWithKey(name[at+1:], ':') {
			if _, value, _ := strings.Cut(name[at:], ":"); !strings.HasPrefix(value, " ") {
				step.Name = name[:at]
				step.Fields, ok = p.splitFields(name[at+1:])
				break
			}
		}
	}
	p.trace.Steps = append(p.trace.Steps, step)
	return ok
}
