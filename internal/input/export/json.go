package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// rowLists are the places where the reply of an API has its rows.
var rowLists = []string{
	"events",    // CloudWatch Logs
	"logevents", // a subscription to CloudWatch Logs, as through Firehose
	"results",   // CloudWatch Logs Insights
	"records",   // Azure Event Hubs
	"entries",   // Google Cloud Logging
	"items",     // the EventList of an audit webhook
	"hits.hits", // Elasticsearch
	lokiStreams,
}

const lokiStreams = "data.result"

// A documents reads one JSON value after another: arrays of rows, replies that hold them, and rows alone.
type documents struct {
	*Decoder
	json *json.Decoder
	// Of the latest object: its members but for the rows, by dotted path, and whether it had a list of rows.
	members []cell
	isReply bool
}

func (d *Decoder) readDocuments(r io.Reader) error {
	docs := d.newDocuments(r)
	for docs.json.More() {
		if err := docs.next(); err != nil {
			return docs.explain(err)
		}
	}
	if _, err := docs.json.Token(); !errors.Is(err, io.EOF) {
		return docs.explain(err)
	}
	if reason := docs.cutShort(); docs.isReply && reason != "" {
		d.out.Gap("holds only part of the result: " + reason)
	}
	return nil
}

func (d *Decoder) newDocuments(r io.Reader) *documents {
	docs := &documents{Decoder: d, json: json.NewDecoder(d.limitRows(r))}
	docs.json.UseNumber()
	return docs
}

var errCutOff = errors.New("the JSON is cut off")

func (d *documents) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w after row %d", errCutOff, d.rows)
	}
	if errors.As(err, new(*json.SyntaxError)) {
		return fmt.Errorf("the JSON is not valid after row %d: %w", d.rows, err)
	}
	return err
}

func (d *documents) next() error {
	d.members = nil
	d.common = nil
	d.isReply = false
	start, err := d.json.Token()
	switch {
	case err != nil:
		return err
	case start == json.Delim('['):
		return d.readList(d.element)
	case start != json.Delim('{'):
		return fmt.Errorf("the JSON has a stray value after row %d", d.rows)
	}
	if err := d.readMembers(""); err != nil || d.isReply {
		return err
	}
	return d.element(d.object())
}

// object returns the members of the latest object as JSON.
func (d *documents) object() string {
	object := []byte{'{'}
	for i, member := range d.members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(rawjson.AppendString(object, member.name), ':')
		object = append(object, member.text...)
	}
	return string(append(object, '}'))
}

func (d *documents) readMembers(prefix string) error {
	for d.json.More() {
		key, err := d.json.Token()
		if err != nil {
			return err
		}
		if err := d.readMember(prefix + fmt.Sprint(key)); err != nil {
			return err
		}
	}
	_, err := d.json.Token()
	return err
}

// readMember goes into a value only if it may lead to rows, which are then read one at a time.
func (d *documents) readMember(path string) error {
	leadsToRows := func(list string) bool { return strings.HasPrefix(list+".", strings.ToLower(path)+".") }
	if !slices.ContainsFunc(rowLists, leadsToRows) {
		value, err := d.value()
		d.members = append(d.members, cell{path, value})
		return err
	}
	start, err := d.json.Token()
	switch {
	case err != nil:
		return err
	case start == json.Delim('{'):
		return d.readMembers(path + ".")
	case start != json.Delim('['):
		d.members = append(d.members, cell{path, string(marshal(start))})
		return nil
	}
	d.isReply = true
	if path == "logEvents" {
		d.common = rowOfObject(d.object()).cells
	}
	if path != lokiStreams {
		return d.readList(d.element)
	}
	var streams []LokiStream
	listErr := d.readList(func(stream string) error {
		streams = append(streams, LokiStream{})
		return json.Unmarshal([]byte(stream), &streams[len(streams)-1])
	})
	for _, entry := range MergeLokiStreams(streams) {
		if err := d.LokiEntry(entry); err != nil {
			return err
		}
	}
	return listErr
}

func (d *documents) readList(each func(element string) error) error {
	for d.json.More() {
		value, err := d.value()
		if err != nil {
			return err
		}
		if err := each(value); err != nil {
			return err
		}
	}
	_, err := d.json.Token()
	return err
}

// value returns the next value on one line.
func (d *documents) value() (string, error) {
	var raw json.RawMessage
	if err := d.json.Decode(&raw); err != nil {
		return "", err
	}
	return compact(raw), nil
}

// compact returns JSON on one line, and anything else as it is.
func compact(value []byte) string {
	var line bytes.Buffer
	if json.Compact(&line, value) != nil {
		return string(value)
	}
	return line.String()
}

func (d *documents) element(value string) error {
	switch value[0] {
	case '{':
		if value == "{}" {
			return nil
		}
		return d.Object(value)
	case '[': // a row of `aws logs get-query-results`
		r := row{object: value}
		for pair := range rawjson.Elements(value) {
			r.cells = append(r.cells, cell{rawjson.Text(rawjson.Lookup(pair, "field")), rawjson.Text(rawjson.Lookup(pair, "value"))})
		}
		return d.row(d.shapeOf(r), r)
	case '"':
		return d.row(nil, row{object: rawjson.Text(value)})
	}
	return nil
}

// cutShort returns the sign by which the latest reply is not the end of the whole result, or "".
func (d *documents) cutShort() string {
	reply := d.object()
	var summary Summary
	_ = json.Unmarshal([]byte(reply), &summary) // a value of another type is another tool's
	r := rowOfObject(reply)
	matched, notCounted := strconv.ParseFloat(r.get("hits.total.value", "hits.total", "statistics.recordsMatched"), 64)
	switch failure := cmp.Or(summary.Failure(), summary.SkippedClusters()); {
	case failure != "":
		return failure
	case r.get("terminated_early") == "true":
		return "the search ended early"
	case r.has(names{"statistics.recordsMatched"}) && summary.Status != "Complete":
		return fmt.Sprintf("the query's status is %.20q", summary.Status)
	case int(matched) > d.rows:
		return fmt.Sprintf("%d of the %d rows that matched", d.rows, int(matched))
	case r.get("hits.total.relation") == "gte":
		return fmt.Sprintf("%d rows, and more matched", d.rows)
	case r.get("nextToken", "nextPageToken") != "":
		return "it has a token for a next page"
	}
	d.isComplete = notCounted == nil
	return ""
}
