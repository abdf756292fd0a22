package input

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input/bundle"
	"github.com/klogtrace/klogtrace/parser"
)

const clusterKey = "cluster"

var namedPath = regexp.MustCompile(`^([^=/\\]+)=(.+)$`)

// filesOf reads an argument, which is PATH or NAME=PATH. It expands a pattern, which
// no shell does after the name, and those of Windows never. A file that exists is always meant.
func filesOf(argument string, stdin *os.File) (files []*bundle.File) {
	var cluster string
	if found := namedPath.FindStringSubmatch(argument); found != nil && !exists(argument) {
		cluster, argument = found[1], found[2]
	}
	paths, _ := filepath.Glob(argument) // a path that is no pattern matches nothing
	if len(paths) == 0 || exists(argument) {
		paths = []string{argument}
	}
	for _, path := range paths {
		file := bundle.NewFile(path, stdin)
		file.Cluster = cluster
		files = append(files, file)
	}
	return files
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isCluster(attribute parser.Field) bool { return attribute.Key == clusterKey }

// setClusterOfEvent is for one of our own events. The user's name comes before the event's own, and that before a label's.
func setClusterOfEvent(ev *event.Event, byUser, byLabel string) {
	var own string
	if i := slices.IndexFunc(ev.Attributes, isCluster); i >= 0 {
		ev.Attributes[i].Value = cmp.Or(byUser, ev.Attributes[i].Value)
		own = ev.Attributes[i].Value
	}
	ev.Origin.Cluster = cmp.Or(byUser, own, byLabel)
}

// addCluster gives an event the attribute that names its cluster, unless it has one.
func addCluster(ev *event.Event) {
	if ev.Origin.Cluster != "" && !slices.ContainsFunc(ev.Attributes, isCluster) {
		ev.Attributes = append(slices.Clip(ev.Attributes), parser.Field{Key: clusterKey, Value: ev.Origin.Cluster})
	}
}
