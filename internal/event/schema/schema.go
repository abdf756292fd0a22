// Package schema gives the keys of an event as Elasticsearch's mappings, and says which keys exist.
package schema

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// Mappings are those of an index of events. Keys of log text are not
// mapped, as they could conflict or run into the limit on fields.
var Mappings = encodeMappings()

// The keys that a document has and its event has not.
const (
	TimestampKey = "@timestamp" // in place of time
	PairsKey     = "pairs"      // every field as key=value
)

type object = map[string]any

var (
	keyword   = object{"type": "keyword", "ignore_above": 1024}
	fullText  = object{"type": "text"}
	date      = object{"type": "date_nanos"}
	double    = object{"type": "double"}
	unindexed = object{"type": "object", "enabled": false}
)

func encodeMappings() string {
	properties := propertiesOf(event.Keys())
	properties[TimestampKey] = properties["time"]
	delete(properties, "time")
	properties[PairsKey] = object{"type": "keyword", "ignore_above": 4096, "fields": object{"text": fullText}}
	properties["attributes"] = object{"type": "object", "dynamic": true}
	properties["kubernetes"] = allOf(keyword, "host", "namespace_name", "pod_name", "container_name")
	properties["record"] = unindexed
	properties["incident"] = allOf(keyword, "id", "cluster", "cause", "severity", "state", "subject", "servers", "caused_by")

	attributes := object{"path_match": "attributes.*", "match_mapping_type": "string", "mapping": keyword}
	encoded, _ := json.Marshal(object{ // maps of strings, numbers and booleans cannot fail
		"dynamic": false, "date_detection": false, "dynamic_templates": []object{{"attributes": attributes}}, "properties": properties,
	})
	return string(encoded)
}

func propertiesOf(keys []*event.Key) object {
	properties := object{}
	for _, key := range keys {
		properties[key.Name] = mappingOf(key)
	}
	return properties
}

func mappingOf(key *event.Key) object {
	switch key.Value.(type) {
	case nil:
		if key.IsList {
			return object{"type": "nested", "properties": propertiesOf(key.Keys)}
		}
		return object{"properties": propertiesOf(key.Keys)}
	case *int:
		return object{"type": "long"}
	case *[]int:
		// An index may give a list of numbers back sorted, unless it leaves that list as it came.
		return unindexed
	case *bool:
		return object{"type": "boolean"}
	case *float64, *time.Duration:
		return double
	case *time.Time:
		return date
	case *[]parser.Field:
		return unindexed
	case *[]parser.Latency:
		return allOf(double, parser.Parts()...)
	}
	if key.Holds == event.Prose {
		return fullText
	}
	return keyword
}

// allOf returns the mapping of an object whose keys are all of one type.
func allOf(mapping object, keys ...string) object {
	properties := object{}
	for _, key := range keys {
		properties[key] = mapping
	}
	return object{"properties": properties}
}

// openObjects hold keys that the log, Fluent Bit, the diagnosis or the user chooses.
var openObjects = []string{"fields", "attributes", "kubernetes", "record", "latency_ms", "incident"}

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
