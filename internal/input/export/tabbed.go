package export

import (
	"io"
	"regexp"
)

// The AWS CLI prints a list of texts with tabs between them, a page to a line:
//
//	aws logs filter-log-events --query 'events[].message' --output text
var tabbedLines = container{name: "log lines joined by tabs", read: (*Decoder).readTabbed}

// startOfLine matches that of a klog line, a trace's further line or an audit record.
const startOfLine = `(?:[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} |Trace\[\d+\]: |\{"kind":"Event",)`

var (
	lineAtStart  = regexp.MustCompile(`^` + startOfLine)
	lineAfterTab = regexp.MustCompile(`\t` + startOfLine)
)

// isTabbed is given the first line of a file. One with a single tab may only quote another.
func isTabbed(line string) bool {
	const fewest = 2
	return lineAtStart.MatchString(line) && len(lineAfterTab.FindAllStringIndex(line, fewest)) == fewest
}

func (d *Decoder) readTabbed(r io.Reader) error {
	return eachLine(r, func(page string) error {
		start := 0
		for _, tab := range lineAfterTab.FindAllStringIndex(page, -1) {
			d.out.Record(&Record{Text: page[start:tab[0]]})
			start = tab[0] + 1
		}
		d.out.Record(&Record{Text: page[start:]})
		return nil
	})
}
