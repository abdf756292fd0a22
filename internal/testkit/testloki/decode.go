package testloki

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

func decode(header http.Header, body []byte) ([]stream, error) {
	switch header.Get("Content-Type") + " " + header.Get("Content-Encoding") {
	case "application/x-protobuf ":
		plain, err := snappy.DecodeStrict(nil, body)
		if err != nil {
			return nil, err
		}
		return decodeProtobuf(plain)
	case "application/json gzip":
		return decodeJSON(body)
	}
	return nil, errors.New("unknown content type or encoding")
}

func decodeJSON(body []byte) (streams []stream, err error) {
	plain, err := gzip.NewReader(strings.NewReader(string(body)))
	if err != nil {
		return nil, err
	}
	var push struct {
		Streams []struct {
			Stream map[string]string
			Values [][]json.RawMessage
		}
	}
	err = json.NewDecoder(plain).Decode(&push)
	for _, sent := range push.Streams {
		var entries stream
		for _, value := range sent.Values {
			e, stamp := Entry{Labels: sent.Stream, Metadata: map[string]string{}}, ""
			for i, into := range []any{&stamp, &e.Line, &e.Metadata}[:len(value)] {
				err = errors.Join(err, json.Unmarshal(value[i], into))
			}
			nanos, stampErr := strconv.ParseInt(stamp, 10, 64)
			e.Time, err = time.Unix(0, nanos), errors.Join(err, stampErr)
			entries = append(entries, e)
		}
		streams = append(streams, entries)
	}
	return streams, err
}

var label = regexp.MustCompile(`^[{,](\w+)=("(?:[^"\\]|\\.)*")`)

func parseLabels(selector string) (map[string]string, error) {
	labels := make(map[string]string)
	for selector != "}" {
		match := label.FindStringSubmatch(selector)
		if match == nil || labels[match[1]] != "" {
			return nil, fmt.Errorf("cannot parse labels at %q", selector)
		}
		value, err := strconv.Unquote(match[2])
		if err != nil {
			return nil, err
		}
		labels[match[1]], selector = value, selector[len(match[0]):]
	}
	return labels, nil
}

// A message is the values of each field; a varint is kept as its bytes.
type message map[protowire.Number][][]byte

type decoder struct{ err error }

func (d *decoder) message(b []byte, fields protowire.Number) message {
	m := message{}
	for len(b) > 0 {
		number, kind, n := protowire.ConsumeField(b)
		if n < 0 || number > fields {
			d.err = fmt.Errorf("bad protobuf at field %d", number)
			break
		}
		value := b[protowire.SizeTag(number):n]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		m[number], b = append(m[number], value), b[n:]
	}
	return m
}

func (m message) one(field protowire.Number) []byte { return slices.Concat(m[field]...) }

func decodeProtobuf(b []byte) (streams []stream, err error) {
	var d decoder
	for _, rawStream := range d.message(b, 1)[1] {
		var entries stream
		sent := d.message(rawStream, 2)
		labels, err := parseLabels(string(sent.one(1)))
		if err != nil {
			return nil, err
		}
		for _, rawEntry := range sent[2] {
			entry := d.message(rawEntry, 3)
			stamp := d.message(entry.one(1), 2)
			seconds, _ := protowire.ConsumeVarint(stamp.one(1))
			nanos, _ := protowire.ConsumeVarint(stamp.one(2))
			e := Entry{maps.Clone(labels), map[string]string{}, time.Unix(int64(seconds), int64(nanos)), string(entry.one(2))}
			for _, rawPair := range entry[3] {
				pair := d.message(rawPair, 2)
				e.Metadata[string(pair.one(1))] = string(pair.one(2))
			}
			entries = append(entries, e)
		}
		streams = append(streams, entries)
	}
	return streams, d.err
}
