// Package schema lists the keys that an event can have, with their types.
package schema

import (
	_ "embed"
	"slices"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// Mappings are those keys as Elasticsearch's mappings. Keys of log text are not
// mapped, as they could conflict or run into the limit on fields.
//
//go:embed mappings.json
var Mappings string

// The keys that a document has and its event has not.
const (
	TimestampKey = "@timestamp" // in place of time
	PairsKey     = "pairs"      // every field as key=value
)

// openObjects hold keys that the log, Fluent Bit or the user chooses.
var openObjects = []string{"fields", "attributes", "kubernetes", "record", "latency_ms"}

// Has reports whether an event can have a value under a path of keys.
func Has(path []string) bool {
	switch path[0] {
	case "time":
		return len(path) == 1
	case TimestampKey, PairsKey:
		return false
	}
	mapping := Mappings
	for _, key := range path {
		mapping = rawjson.Lookup(mapping, "properties", key)
		if mapping != "" && slices.Contains(openObjects, key) {
			return true
		}
	}
	return mapping != ""
}
