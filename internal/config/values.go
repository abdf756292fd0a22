package config

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the host's image may have no zone files
	"unicode"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

func madeOf(s, allowed string) bool { return s != "" && strings.Trim(s, allowed) == "" }

func anyText(s string) (string, error) { return s, nil }

// splitList splits at commas and newlines.
func splitList(s string) (items []string) {
	for item := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func indexIn(choices ...string) func(string) (int, error) {
	return func(s string) (int, error) {
		if i := slices.Index(choices, strings.ToLower(s)); i >= 0 {
			return i, nil
		}
		return 0, fmt.Errorf("use one of %s", strings.Join(choices, ", "))
	}
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		i, err := indexIn(choices...)(s)
		return choices[i], err
	}
}

func parseSwitch(s string) (bool, error) {
	i, err := indexIn("on", "off", "true", "false", "yes", "no")(s)
	return i%2 == 0, err
}

func setSplit(c *Config, s string) error {
	if strings.EqualFold(s, "auto") {
		c.Parser.Split = parser.SplitAuto
		return nil
	}
	on, err := parseSwitch(s)
	if err != nil {
		return errors.New("use auto, on or off")
	}
	if c.Parser.Split = parser.SplitOff; on {
		c.Parser.Split = parser.SplitOn
	}
	return nil
}

func setCompress(c *Config, s string) error {
	choice, err := oneOf("gzip", "none", "off")(s)
	c.Gzip = choice == "gzip"
	return err
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return 0, errors.New("use a duration with its unit, such as 500ms or 5s")
	}
	return d, nil
}

func parsePositiveDuration(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && d == 0 {
		err = errors.New("use a duration above zero, such as 5s")
	}
	return d, err
}

// LatestLateAfter is Loki's hour of disorder, less the ten minutes by which a stream may be ahead.
const LatestLateAfter = 50 * time.Minute

func parseLateAfter(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && d > LatestLateAfter {
		err = errors.New("use at most 50m, which leaves a margin within Loki's hour of disorder")
	}
	return d, err
}

// parseSize reads "256M" or "256MB". K, M and G are powers of 1,024.
func parseSize(s string) (int64, error) {
	number := strings.TrimRight(s, letters)
	shift, knownUnit := map[string]int{"": 0, "K": 10, "M": 20, "G": 30}[strings.TrimSuffix(strings.ToUpper(s[len(number):]), "B")]
	n, err := strconv.ParseUint(number, 10, 32)
	if err != nil || !knownUnit {
		return 0, errors.New("use a whole number of bytes, or of K, M or G, such as 256M")
	}
	return int64(n) << shift, nil
}

func parseYear(s string) (int, error) {
	year, err := strconv.Atoi(s)
	if err != nil || year < 1970 || year > 2261 {
		return 0, errors.New("use a year from 1970 to 2261")
	}
	return year, nil
}

func parseZone(s string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", s); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(s, offset), nil
	}
	zone, err := time.LoadLocation(s)
	if err != nil {
		return nil, errors.New("use a zone such as UTC, Europe/Berlin, +02:00 or Local")
	}
	return zone, nil
}

func parsePaths(s string) (paths []accessor.Path, err error) {
	for _, item := range splitList(s) {
		path, err := accessor.Parse(item)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	if paths == nil {
		return nil, errors.New("name at least one key")
	}
	return paths, nil
}

func parseKinds(s string) (kinds []string, err error) {
	known := oneOf(event.Kinds()...)
	for _, item := range splitList(strings.ReplaceAll(s, " ", ",")) {
		kind, err := known(item)
		if err != nil {
			return nil, fmt.Errorf("there is no kind %q; %w", item, err)
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// The errors below never repeat the value, which may be a secret.

func setURL(c *Config, s string) (err error) {
	if c.URL, err = url.Parse(s); err != nil || c.URL.Hostname() == "" {
		return errors.New("use a URL with its scheme, such as https://logs.example.com:3100")
	}
	if port := c.URL.Port(); port != "" && !isPort(port) {
		return errors.New("use a port from 1 to 65535")
	}
	return nil
}

func parseSecret(s string) (Secret, error) {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return "", errors.New("use text without line breaks or control characters")
	}
	return Secret(s), nil
}

// parseHeaders reads "Name value" or "Name: value", split at newlines if there
// are any and else at commas.
func parseHeaders(s string) (http.Header, error) {
	separator := ","
	if strings.Contains(s, "\n") {
		separator = "\n"
	}
	header, previous := make(http.Header), ""
	for item := range strings.SplitSeq(s, separator) {
		item = strings.TrimSpace(item)
		at := strings.IndexAny(item, ": ")
		switch {
		case item == "":
		case strings.ContainsFunc(item, unicode.IsControl):
			return nil, errors.New("use text without control characters")
		case at > 0 && at < len(item)-1 && madeOf(item[:at], letters+digits+"-_."):
			previous = http.CanonicalHeaderKey(item[:at])
			header.Add(previous, strings.TrimSpace(item[at+1:]))
		case separator == "," && previous != "": // the comma was part of a value
			header[previous][len(header[previous])-1] += "," + item
		default:
			return nil, errors.New("use a list of names with values, such as X-Team infra, X-Env prod")
		}
	}
	return header, nil
}

// maxLabels leaves room for node within Loki's default of 15.
const maxLabels = 14

func parseLabels(s string) (labels []Label, err error) {
	for _, item := range splitList(s) {
		label, err := parseLabel(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(labels, func(l Label) bool { return l.Name == label.Name }) {
			return nil, fmt.Errorf("%s is there twice; rename one, as in other=$key['%[1]s']", label.Name)
		}
		labels = append(labels, label)
	}
	if len(labels) > maxLabels {
		return nil, fmt.Errorf("use at most %d", maxLabels)
	}
	return labels, nil
}

func parseLabel(item string) (label Label, err error) {
	name, value, named := strings.Cut(item, "=")
	if !named {
		name, value = "", item
	}
	label.Name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	switch {
	case strings.HasPrefix(value, "$"):
		if label.Path, err = accessor.Parse(value); err != nil {
			return label, err
		}
		if !named {
			label.Name = label.Path[len(label.Path)-1]
		}
	case named:
		label.Value = value
	default:
		return label, fmt.Errorf("%q is not name=value, $key or name=$key['inner']", item)
	}
	if !madeOf(label.Name, letters+digits+"_") || madeOf(label.Name[:1], digits) ||
		strings.HasPrefix(label.Name, "__") || label.Name == "_" {
		return label, fmt.Errorf("%q is no name for Loki; use letters, digits and _, starting with a letter", label.Name)
	}
	return label, nil
}

func parseTenant(s string) (string, error) {
	if len(s) > 150 || !madeOf(s, letters+digits+"!-_.*'()") {
		return "", errors.New("use at most 150 letters, digits and !-_.*'()")
	}
	return s, nil
}

func parseIndex(s string) (string, error) {
	if s != strings.ToLower(s) || strings.ContainsAny(s, ` \/*?"<>|,#:%`) || strings.ContainsAny(s[:1], "-_+") ||
		strings.Trim(s, ".") == "" || strings.ContainsFunc(s, unicode.IsControl) || len(s) > 240 {
		return "", errors.New(`use a lower-case name without spaces or \/*?"<>|,#:%, not starting with -, _ or +`)
	}
	return s, nil
}

const anyFreePort = "0"

func parseListenAddress(s string) (string, error) {
	if _, port, err := net.SplitHostPort(s); err != nil || !isPort(port) && port != anyFreePort {
		return "", errors.New("use host:port, such as 127.0.0.1:2021")
	}
	return s, nil
}

func isPort(s string) bool {
	port, err := strconv.ParseUint(s, 10, 16)
	return err == nil && port > 0
}
