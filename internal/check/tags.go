package check

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
)

// A log is one that an input would read on a control-plane node. Following such
// examples through a config shows which inputs and outputs handle our lines.
type log struct {
	input *agentconf.Section
	file  string // "" unless the input is a tail
	tag   string // "" if only the sender or the record decides it
}

var containerID = strings.Repeat("0123456789abcdef", 4)

// containerLogs are the names that the kubelet gives the logs of a control plane, under /var/log.
var containerLogs = []string{
	"containers/kube-apiserver-node_kube-system_kube-apiserver-" + containerID + ".log",
	"containers/etcd-node_kube-system_etcd-" + containerID + ".log",
	"containers/kube-controller-manager-node_kube-system_kube-controller-manager-" + containerID + ".log",
	"containers/kube-scheduler-node_kube-system_kube-scheduler-" + containerID + ".log",
	"pods/kube-system_kube-apiserver-node_uid/kube-apiserver/0.log",
	"pods/kube-system_etcd-node_uid/etcd/0.log",
	"pods/kube-system_kube-controller-manager-node_uid/kube-controller-manager/0.log",
	"pods/kube-system_kube-scheduler-node_uid/kube-scheduler/0.log",
}

// inputsWithTheSendersTag are those that need no Tag of their own.
var inputsWithTheSendersTag = []string{"forward", "http", "opentelemetry"}

func logsOf(input *agentconf.Section) (logs []log) {
	setting := input.Get("tag")
	tag := cmp.Or(setting.Value, input.Plugin()+".0")
	switch {
	case !setting.Known(), setting.Value == "" && slices.Contains(inputsWithTheSendersTag, input.Plugin()):
		return []log{{input: input}}
	case input.Plugin() != "tail":
		return []log{{input: input, tag: strings.Replace(tag, "*", "k3s.service", 1)}} // systemd puts the unit there
	}
	for _, file := range filesOf(input) {
		logs = append(logs, log{input, file, tagOfFile(tag, input.Get("tag_regex").Value, file)})
	}
	return logs
}

// filesOf returns the container logs that a tail reads. For a pattern that matches none, it makes up a name.
func filesOf(tail *agentconf.Section) (files []string) {
	paths := tail.Get("path")
	if !paths.Known() {
		return []string{"/var/log/kube-apiserver.log"}
	}
	for pattern := range strings.SplitSeq(paths.Value, ",") {
		pattern = strings.TrimSpace(pattern)
		matching := containerLogsMatching(pattern)
		if len(matching) == 0 {
			matching = []string{strings.ReplaceAll(pattern, "*", "x")}
		}
		files = append(files, matching...)
	}
	for pattern := range strings.SplitSeq(tail.Get("exclude_path").Value, ",") {
		excluded := regexp.MustCompile("^" + wildcardsAsRegex(strings.TrimSpace(pattern))) // here * also matches /
		files = slices.DeleteFunc(files, excluded.MatchString)
	}
	return files
}

// mountOfLogs finds where a pattern expects the node's /var/log, as in /host/var/log/containers/*.log.
var mountOfLogs = regexp.MustCompile(`^(.*/|)(?:containers|pods)/`)

func containerLogsMatching(pattern string) (files []string) {
	dir := "/var/log/"
	if found := mountOfLogs.FindStringSubmatch(pattern); found != nil {
		dir = found[1]
	}
	for _, name := range containerLogs {
		if matches, _ := path.Match(pattern, dir+name); matches { // a bad pattern matches nothing
			files = append(files, dir+name)
		}
	}
	return files
}

var (
	groupInTag      = regexp.MustCompile(`<[^<>]+>`)
	separatorsInTag = regexp.MustCompile(`[/\\:.]+`)
)

// tagOfFile fills in a tail's Tag: each <name> from Tag_Regex, or else the * with the path.
func tagOfFile(tag, tagRegex, file string) string {
	if tagRegex == "" {
		return strings.Trim(separatorsInTag.ReplaceAllString(strings.Replace(tag, "*", file, 1), "."), ".")
	}
	found, _ := search(tagRegex, file) // without a match, the tag is not known
	if found == nil {
		return ""
	}
	return groupInTag.ReplaceAllStringFunc(tag, func(reference string) string {
		if group := found.GroupByName(strings.Trim(reference, "<>")); group != nil {
			return group.String()
		}
		return "_"
	})
}

// search runs a regular expression of Fluent Bit's, which may look ahead as Go's own cannot.
func search(expression, text string) (*regexp2.Match, error) {
	compiled, err := regexp2.Compile(expression, regexp2.RE2)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = time.Second
	return compiled.FindStringMatch(text)
}

// wildcardsAsRegex turns kube.* into kube\..*$.
func wildcardsAsRegex(pattern string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")), `\*`, ".*") + "$"
}

// selectorOf returns the tags that a filter or an output takes, as a regular
// expression that has to match at the start of the tag. It is "" for none.
func selectorOf(section *agentconf.Section) string {
	var choices []string
	if expression := section.Get("match_regex").Value; expression != "" {
		choices = append(choices, expression)
	}
	if pattern := section.Get("match").Value; pattern != "" {
		choices = append(choices, wildcardsAsRegex(pattern))
	}
	return strings.Join(choices, "|")
}

// takes reports whether a filter or an output gets the records of a tag.
func takes(section *agentconf.Section, tag string) bool {
	found, _ := search("^(?:"+selectorOf(section)+")", tag) // checkRoutes reports a bad expression
	return found != nil && found.Length > 0
}
