package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/event/schema"
	"github.com/klogtrace/klogtrace/parser"
)

// Redaction says which values get a stand-in. The zero value keeps all.
type Redaction struct {
	Users, IPs, SecretNames bool
	// Names are those of namespaces, objects, hosts, domains and clients. With it, Kubernetes' own users are kept.
	Names bool
}

// Any reports whether some value gets one.
func (r Redaction) Any() bool { return r != Redaction{} }

func parseRedaction(value string) (r Redaction, err error) {
	bad := errors.New("use all, or a list of users, ips and secret_names")
	for _, word := range splitList(strings.ReplaceAll(strings.ToLower(value), " ", ",")) {
		switch word {
		case "all":
			r = Redaction{Users: true, IPs: true, SecretNames: true, Names: true}
		case "users":
			r.Users = true
		case "ips":
			r.IPs = true
		case "secret_names":
			r.SecretNames = true
		default:
			return r, bad
		}
	}
	if !r.Any() {
		return r, bad
	}
	return r, nil
}

// parseAttributes reads "cluster=prod,env=eu". A name has no dot, as Elasticsearch
// could not map a.b from one agent beside a from another.
func parseAttributes(s string) (attributes []parser.Field, err error) {
	const most, longestName, longestValue = 32, 64, 1024
	for _, item := range splitList(s) {
		name, value, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		switch {
		case value == "":
			return nil, fmt.Errorf("%s has no value; use a list such as cluster=prod,env=eu", name)
		case !madeOf(name, letters+digits+"_") || !madeOf(name[:1], letters):
			return nil, fmt.Errorf("the name %q must be a letter, then letters, digits or _", name)
		case slices.ContainsFunc(attributes, func(a parser.Field) bool { return a.Key == name }):
			return nil, fmt.Errorf("%s is there twice", name)
		case len(attributes) == most || len(name) > longestName || len(value) > longestValue:
			return nil, fmt.Errorf("use at most %d attributes, with names of at most %d bytes and values of at most %d", most, longestName, longestValue)
		}
		attributes = append(attributes, parser.Field{Key: name, Value: value})
	}
	return attributes, nil
}

// parseDropped refuses a key that no event has, since a misspelt one would ship what was meant to stay behind.
func parseDropped(s string) (event.Dropped, error) {
	paths, err := parsePaths(s)
	if err != nil {
		return nil, err
	}
	dropped := event.Dropped{}
	for _, path := range paths {
		if slices.Contains([]string{"id", "time", schema.TimestampKey, "kind"}, path[0]) {
			return nil, fmt.Errorf("%s cannot be dropped, as every event needs its id, time and kind", path[0])
		}
		if !schema.Has(path) {
			return nil, fmt.Errorf("no event has the key %q; name one such as pid or $request['user_agent']", strings.Join(path, "."))
		}
		dropped.Add(path)
	}
	return dropped, nil
}
