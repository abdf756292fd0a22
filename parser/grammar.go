package parser

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// A grammar reads an entry into p.event and p.stamp. If the text is not in its
// form, it changes neither and returns false.
type grammar func(p *Parser, text string) bool

// objectGrammars read a JSON object, and lineGrammars any other text without a
// klog header or trace marker. To add a grammar, write its file and list it here.
var (
	objectGrammars = []grammar{(*Parser).parseAudit, (*Parser).parseEtcdJSON, (*Parser).parseKlogJSON, (*Parser).parseKineJSON}
	lineGrammars   = []grammar{(*Parser).parseAuditTail, (*Parser).parseEtcdText, (*Parser).parseRaftText, (*Parser).parseLogrus, (*Parser).parseLogrusTerminal, (*Parser).parseCloudLine}
)

// parseHeaderless reads an entry that has neither a klog header nor a trace marker.
func (p *Parser) parseHeaderless(text string) {
	ev := &p.event
	prefix, object, isObject := auditjson.CutPrefix(text)
	if isObject && p.parseWithAny(objectGrammars, object) {
		prefix = strings.TrimSpace(prefix)
		if prefix != "" {
			ev.Prefix = strings.TrimSpace(ev.Prefix + " " + prefix)
		}
		return
	}
	if !p.parseWithAny(lineGrammars, text) {
		p.parseBare(text)
	}
}

func (p *Parser) parseWithAny(grammars []grammar, text string) bool {
	for _, parse := range grammars {
		if parse(p, text) {
			return true
		}
	}
	return false
}

// parseBare reads what may be klog's text without its header. Unless it is a
// known message, nothing shows that it is, and it stays as it was written.
func (p *Parser) parseBare(text string) {
	ev := &p.event
	if !strings.HasPrefix(text, "{") {
		p.parseKlogText(text)
	}
	if ev.Kind == KindLog {
		ev.Message = WithoutValues(syntax.TrimEnd(text))
		ev.Fields = ev.Fields[:0]
	}
}

// parseCloudLine reads a line as a cloud's console shows it, with a level and
// time in place of klog's header.
//
//	INFO 2024-02-09T10:00:00.100000Z "HTTP" verb="LIST" URI="/api/v1/pods"
func (p *Parser) parseCloudLine(text string) bool {
	level, rest, _ := strings.Cut(text, " ")
	printed, rest, _ := strings.Cut(rest, " ")
	logged, ok := syntax.ParseTimestamp(printed)
	if !ok || levelNamed(level) == LevelUnknown {
		return false
	}
	p.event.Level = levelNamed(level)
	p.setOwnTime(logged, printed)
	p.parseBare(rest)
	if p.event.Kind == KindLog {
		p.event.Message = WithoutValues(syntax.TrimEnd(text))
	}
	return true
}

// noteDamage gives the event a problem if a walk did not end with the end of its object.
func (p *Parser) noteDamage(walked *rawjson.Walker, object string) {
	switch ev := &p.event; {
	case ev.Problem != "":
	case walked.Broken() && !strings.HasSuffix(syntax.TrimEnd(object), "}"):
		ev.Problem = ProblemIncomplete
	case walked.Broken(), walked.Rest() != "":
		ev.Problem = ProblemMalformed
	}
}

// setOwnTime takes the time that an entry prints for itself.
func (p *Parser) setOwnTime(logged time.Time, printed string) {
	p.stamp.exact = logged
	p.event.PreciseTime = strings.Contains(printed, ".")
}

// levelNamed maps the levels of zap, logrus, capnslog and clouds to klog's.
func levelNamed(name string) string {
	switch strings.ToLower(name) {
	case "trace", "trac", "debug", "debu", "info", "notice", "t", "d", "i", "n":
		return LevelInfo
	case "warn", "warning", "w":
		return LevelWarning
	case "error", "erro", "dpanic", "e":
		return LevelError
	case "fatal", "fata", "panic", "pani", "critical", "c":
		return LevelFatal
	}
	return LevelUnknown
}
