package elasticsearch

import (
	"path"
	"slices"
	"strings"
	"time"
)

// A destination is the index or data stream that events go to, or the prefix of daily indices.
type destination struct {
	name  string
	daily bool
}

// namesOfOthers are where other shippers write by default.
var namesOfOthers = []string{"logstash", "fluent-bit", "fluentbit", "fluentd", "filebeat", "vector", "node", "logs", "logs-generic-default"}

func (d destination) indexOn(day time.Time) string {
	if !d.daily {
		return d.name
	}
	return d.name + "-" + day.Format("2006.01.02")
}

// isOfAnotherDay reports whether an event goes to another index than one of this moment would.
func (d destination) isOfAnotherDay(at time.Time) bool {
	return d.indexOn(at) != d.indexOn(time.Now().UTC())
}

// isOurs reports whether the name alone shows that nobody else writes there.
func (d destination) isOurs() bool { return strings.Contains(d.name, "klogtrace") }

func (d destination) isUsualForOthers() bool { return slices.Contains(namesOfOthers, d.name) }

func (d destination) pattern() string {
	switch {
	case !d.daily:
		return d.name
	case d.isOurs():
		return d.name + "-*"
	}
	return d.name + "-2*" // only dates: the prefix k8s must leave k8s-audit alone
}

func (d destination) templateName() string {
	name := d.name
	if !strings.HasPrefix(name, "klogtrace") {
		name = "klogtrace-" + name
	}
	if d.daily {
		name += "-daily"
	}
	return name
}

func (d destination) matches(pattern string) bool {
	matched, _ := path.Match(pattern, d.indexOn(time.Now())) // a bad pattern matches nothing
	return matched
}

// isNamedAsDataStream reports whether the name follows Elastic's convention for data streams.
func (d destination) isNamedAsDataStream() bool { return !d.daily && d.matches("logs-*-*") }
