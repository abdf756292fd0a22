package export

import (
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A dump is a file in which one log follows another, each under a heading.
type dump struct {
	name string
	// sign matches the start of such a file.
	sign *regexp.Regexp
	// heading matches a whole line, and its first group names the server.
	heading *regexp.Regexp
	// other matches the headings of what is no log of the cluster.
	other *regexp.Regexp
	// end, if logs have one, may stand after the text of their last line.
	end string
}

var dumps = []dump{
	{name: "kubectl cluster-info dump",
		sign:    regexp.MustCompile(`^\s*(\{\s*"kind": "NodeList"|apiVersion: v1\s+items:(?s:.*)\nkind: NodeList|==== START logs for container )`),
		heading: regexp.MustCompile(`^==== START logs for container \S+ of pod [^/]+/(\S+) ====$`),
		end:     "==== END logs for container "},
	{name: "minikube logs or tail",
		sign:    regexp.MustCompile(`^[\s*]*==> .+ <==\r?\n`),
		heading: regexp.MustCompile(`^(?:\* )?==> (.+?)(?: \[.*\])? <==$`),
		other:   regexp.MustCompile(`==> (Audit|Last Start|Docker|containerd|CRI-O|container status|describe nodes|dmesg|kernel) <==`)},
}

func (d *Decoder) readDump(r io.Reader, form *dump) error {
	var section *Record // nil between logs
	return eachLine(r, func(line string) error {
		if strings.HasSuffix(line, "==") {
			if found := form.heading.FindStringSubmatch(line); found != nil {
				section = &Record{Server: cmp.Or(event.ServerOfPath(found[1]), found[1]), Log: line}
				if form.other != nil && form.other.MatchString(line) {
					section = nil
				}
				return nil
			}
		}
		if section == nil {
			return nil
		}
		rec := *section
		rec.Text = line
		if at := strings.LastIndex(line, form.end); form.end != "" && at >= 0 && strings.HasSuffix(line, " ====") {
			rec.Text = line[:at]
			section = nil
		}
		d.out.Record(&rec)
		return nil
	})
}
