// Package config declares every option once, for the plugin, the command's
// flags and the reference page.
package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Config is the value of every option. Only the two programs hold one, and a package takes the part that it needs.
type Config struct {
	Pipeline
	Delivery
	Incidents

	given map[string]string
}

// Pipeline is the way from a record to an event.
type Pipeline struct {
	Reading
	Events
}

// A Secret is text that prints redacted.
type Secret string

func (Secret) String() string { return hidden }

const hidden = "***"

// An Error is a problem with one option. The plugin and the command spell its
// name differently.
type Error struct {
	Option string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("option %s: %v", e.Option, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error.
func Errorf(option, format string, args ...any) error {
	return &Error{option, fmt.Errorf(format, args...)}
}

// Load asks for every option by name. An empty value means the default.
func Load(lookup func(name string) string) (*Config, error) {
	c := &Config{given: make(map[string]string)}
	c.Parser.Now = time.Now
	for i := range Options {
		o := &Options[i]
		value := strings.TrimSpace(lookup(o.Name))
		if value != "" {
			c.given[o.Name] = value
		} else if value = o.Default; value == "" {
			continue
		}
		if err := o.set(c, value); err != nil {
			if o.secret {
				return nil, &Error{o.Name, err}
			}
			return nil, Errorf(o.Name, "bad value %q: %w", value, err)
		}
	}
	c.KeysGiven = c.Given("text_key") || c.Given("source_keys")
	c.ensureRedactKey()
	return c, c.checkDelivery()
}

// Given reports whether the user set an option.
func (c *Config) Given(name string) bool { return c.given[name] != "" }

// String lists the settings in force, without their secrets.
func (c *Config) String() string {
	var settings []string
	for i := range Options {
		o := &Options[i]
		value, given := c.given[o.Name]
		switch {
		case !o.appliesTo(c.Sink), !given && o.Default == "":
			continue
		case !given:
			value = o.Default
		case o.Name == "url":
			value = Redact(c.URL)
		case o.secret:
			value = hidden
		}
		if strings.ContainsAny(value, " \n\"") {
			value = fmt.Sprintf("%q", value)
		}
		settings = append(settings, o.Name+"="+value)
	}
	return strings.Join(settings, " ")
}

// Unused returns the options that were set but mean nothing to the sink.
func (c *Config) Unused() (names []string) {
	for i := range Options {
		if o := &Options[i]; c.Given(o.Name) && !o.appliesTo(c.Sink) {
			names = append(names, o.Name)
		}
	}
	return names
}

func (o *Option) appliesTo(sink string) bool { return o.Sinks == nil || slices.Contains(o.Sinks, sink) }

// Redact prints a URL without what may be a secret: its user, its password, its
// query, and each part of its path that [SecretsOfPath] returns.
func Redact(u *url.URL) string {
	path := u.EscapedPath()
	for _, secret := range SecretsOfPath(u) {
		path = strings.ReplaceAll(path, secret, hidden)
	}
	return u.Scheme + "://" + u.Host + path
}

// usualSegments are the parts of a path that are known to be no secret.
var usualSegments = []string{"", "loki", "api", "v1", "push", "insert", "otlp", "traces", "_bulk", "_index_template", "klogtrace"}

// SecretsOfPath returns the parts of a path that could be a token, as they are
// sent. Some services take one there, and nothing tells it from another word.
func SecretsOfPath(u *url.URL) []string {
	const shortestSecret = 6
	return slices.DeleteFunc(strings.Split(u.EscapedPath(), "/"), func(segment string) bool {
		return len(segment) < shortestSecret || slices.Contains(usualSegments, segment)
	})
}
