package live

import (
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// Clusters says which cluster a line is from.
type Clusters struct {
	// path is where an event has the name. If it is nil, every line is from the cluster called name.
	path []string
	name string
}

// ClustersOf takes the name from the attribute cluster, else from the Loki label cluster, else from that key of the record.
func ClustersOf(attributes []parser.Field, labels []config.Label) Clusters {
	const key = "cluster"
	attribute := func(name string) string { return (&parser.Event{Fields: attributes}).Field(name) }
	at := slices.IndexFunc(labels, func(label config.Label) bool { return label.Name == key })
	switch {
	case attribute(key) != "":
		return Clusters{name: attribute(key)}
	case at < 0:
		return Clusters{path: []string{"record", key}}
	case len(labels[at].Path) == 2 && labels[at].Path[0] == "attributes":
		return Clusters{name: attribute(labels[at].Path[1])}
	}
	return Clusters{path: labels[at].Path, name: labels[at].Value}
}

func (c Clusters) isTheTag() bool { return slices.Equal(c.path, []string{"tag"}) }

func (c Clusters) nameOf(origin *event.Origin) string {
	const longest = 256
	switch {
	case c.isTheTag():
		return origin.Tag
	case c.path == nil || !strings.Contains(origin.Keys, c.path[len(c.path)-1]):
		return c.name
	}
	value := rawjson.Lookup("{"+origin.Keys[len(","):]+"}", c.path...)
	if value == "null" {
		return ""
	}
	return strings.Clone(rawjson.CutText(rawjson.Text(value), longest))
}

// originOf returns the origin of a cluster's incidents. It has the name where its lines do, so they get the same label.
func (c Clusters) originOf(cluster string) *event.Origin {
	origin := &event.Origin{Tag: "klogtrace.incident"}
	switch {
	case c.isTheTag():
		origin.Tag = cluster
	case cluster != "" && len(c.path) > 1:
		keys := []byte(",")
		for _, key := range c.path {
			keys = append(rawjson.AppendString(keys, key), ":{"...)
		}
		keys = rawjson.AppendString(keys[:len(keys)-len("{")], cluster)
		origin.Keys = string(keys) + strings.Repeat("}", len(c.path)-1)
	}
	return origin
}
