package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// This file reads the lines of a process that starts, serves and stops.

// of returns the reader of a line that only one program prints.
func of(program string) reader {
	return func(p *Parser, _ string) bool {
		p.addField("program", program)
		return true
	}
}

// startOf is of, for a line that has the program's version in a field.
func startOf(program, versionKey string) reader {
	return func(p *Parser, _ string) bool {
		p.addField("version", p.event.Field(versionKey))
		p.addField("program", program)
		return true
	}
}

// readControllerManagerStart reads `"Starting" version="v1.33.4"`. Its controllers log the same word, without a version.
func (p *Parser) readControllerManagerStart(rest string) bool {
	if rest != "" || p.event.Field("version") == "" || !strings.Contains(p.event.Caller, "controllermanager.go") {
		return false
	}
	p.addField("program", ProgramControllerManager)
	return true
}

func (p *Parser) readFlagValue(rest string) bool {
	value, _, ok := syntax.CutQuoted(rest)
	p.addField("value", value)
	return ok
}

func (p *Parser) readFailedCommand(rest string) bool {
	return rest == "" && p.report(Trouble{Reason: ReasonError})
}

// readCrash takes only what Go's runtime has printed, which has no header.
func (p *Parser) readCrash(string) bool {
	return p.event.Level == LevelUnknown && p.report(Trouble{Reason: ReasonCrash})
}

// readVersion refuses the versions of other programs, which do not start like "v1.28".
func (p *Parser) readVersion(string) bool {
	version, isTagged := strings.CutPrefix(strings.TrimPrefix(p.said, "Version: "), "v")
	_, digits := syntax.LeadingNumber(version)
	minor, hasMinor := strings.CutPrefix(version[digits:], ".")
	return isTagged && digits > 0 && hasMinor && minor != "" && syntax.IsDigit(minor[0])
}

// readAddedAPI reads "apps v1 to ResourceManager". The core group has no name.
func (p *Parser) readAddedAPI(rest string) bool {
	api, _, ok := strings.Cut(rest, " to ")
	space := strings.LastIndexByte(api, ' ')
	p.addField("group", api[:max(space, 0)])
	p.addField("version", api[space+1:])
	return ok
}

// readController reads " for configmaps". The structured form has the field already.
func (p *Parser) readController(rest string) bool {
	name, ok := strings.CutPrefix(rest, " for ")
	if ok {
		name, _, _ = strings.Cut(name, "\n")
		p.addField("controller", strings.TrimSuffix(name, " controller"))
	}
	return ok || rest == ""
}

// readClusterIP takes the first address of {"IPv4":"10.96.0.1"} or map[IPv4:10.96.0.1].
func (p *Parser) readClusterIP(string) bool {
	_, address, _ := strings.Cut(field(p.event.Fields, "clusterIPs"), ":")
	address = strings.TrimPrefix(address, `"`)
	if end := strings.IndexAny(address, `" ]`); end >= 0 {
		p.addField("cluster_ip", address[:end])
	}
	return true
}
