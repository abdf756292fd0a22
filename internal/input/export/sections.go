package export

import (
	"cmp"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A dump is a file in which one log follows another, each under a heading.
type dump struct {
	name string
	// sign matches the start of such a file.
	sign *regexp.Regexp
	// heading matches a whole line.
	heading *regexp.Regexp
	// source is given the heading's groups and the first line below it. It returns false for what is no log of the cluster.
	source func(groups []string, firstLine string, around dumpContents) (Source, bool)
	// end, if logs have one, may stand after the text of their last line.
	end string
}

// dumpContents are what the start of a dump shows of its sections.
type dumpContents struct{ isOfMinikube, hasAPIServer bool }

var dumps = []dump{
	{name: "kubectl cluster-info dump",
		sign:    regexp.MustCompile(`^\s*(\{\s*"kind": "NodeList"|apiVersion: v1\s+items:(?s:.*)\nkind: NodeList|==== START logs for container )`),
		heading: regexp.MustCompile(`^==== START logs for container (\S+) of pod [^/]+/(\S+) ====$`),
		source: func(groups []string, _ string, _ dumpContents) (Source, bool) {
			return Source{Container: groups[1], Server: groups[2]}, true
		},
		end: "==== END logs for container "},
	{name: "minikube logs or tail",
		sign:    regexp.MustCompile(`^[\s*]*==> .+ <==[ \t\r]*\n`),
		heading: regexp.MustCompile(`^(?:\* )?==> (.+?)(?: \[.*\])? <==$`),
		source:  sourceOfSection},
}

var (
	aboutMinikube = regexp.MustCompile(`^(Audit|Docker|containerd|CRI-O|container status|describe nodes|dmesg|kernel)$`)
	// minikube translates the headings Audit and Last Start, so these two are also known by their first lines.
	startOfAuditTable = regexp.MustCompile(`^(\* )?(\|[- ]|┌)`)
	startOfLastStart  = regexp.MustCompile(`^(\* )?Log file created at: `)
	sectionOfMinikube = regexp.MustCompile(`==> (Last Start|container status|describe nodes|dmesg|kernel|\S+ \[[0-9a-f]+\]) <==`)
)

// sourceOfSection reads the heading of a container in `minikube logs`, or of a file in what tail prints.
func sourceOfSection(groups []string, firstLine string, around dumpContents) (Source, bool) {
	name := groups[1]
	isFile := strings.ContainsAny(name, `./\`)
	switch {
	case isFile:
		container, _, _ := strings.Cut(path.Base(name), ".")
		if strings.Trim(container, "0123456789") == "" { // the kubelet's CONTAINER/0.log
			container = path.Base(path.Dir(name))
		}
		return Source{Server: cmp.Or(event.ServerOfPath(name), name), Container: container}, true
	case aboutMinikube.MatchString(name) || startOfAuditTable.MatchString(firstLine):
		return Source{}, false
	case name == "Last Start" || startOfLastStart.MatchString(firstLine):
		// This is minikube's own log, by the clock of another machine. It is the only witness of a server that never ran.
		return Source{Server: "minikube", Container: "minikube"}, !around.hasAPIServer
	case around.isOfMinikube:
		return Source{Server: name, Container: name, Node: "minikube"}, true
	}
	return Source{Server: name, Container: name}, true
}

func (d *Decoder) readDump(r io.Reader, form *dump, sample string) error {
	var heading []string // until the first line below it
	var section Source
	var inLog bool
	around := dumpContents{isOfMinikube: sectionOfMinikube.MatchString(sample), hasAPIServer: strings.Contains(sample, "==> kube-apiserver [")}
	return eachLine(r, func(line string) error {
		if trimmed := strings.TrimSpace(line); strings.HasSuffix(trimmed, "==") {
			if found := form.heading.FindStringSubmatch(strings.Clone(trimmed)); found != nil {
				heading = found
				inLog = false
				return nil
			}
		}
		if heading != nil && strings.Trim(line, " *") != "" {
			section, inLog = form.source(heading, line, around)
			section.Log = heading[0]
			heading = nil
		}
		if !inLog {
			return nil
		}
		if at := strings.LastIndex(line, form.end); form.end != "" && at >= 0 && strings.HasSuffix(strings.TrimSpace(line), " ====") {
			line = line[:at]
			inLog = false
		}
		d.out.Record(&Record{Text: line, Source: section})
		return nil
	})
}
