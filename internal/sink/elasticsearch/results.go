package elasticsearch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/push"
)

// A result is what the store says of one document.
type result struct {
	status                 int
	inFailureStore         bool
	errorType, reason, why string
}

// settle gives each event the outcome of the result at its position.
func (s *bulkSink) settle(batch []*sink.Item, r *httpclient.Reply) (err error) {
	results, ok := readResults(r.Body, len(batch))
	if !ok {
		return fmt.Errorf("%v; that is not a result for each of the %d events; check url", r, len(batch))
	}
	ofOtherDays := make(map[string]error) // by index
	for i, result := range results {
		switch item := batch[i]; {
		case result.inFailureStore:
			item.Outcome = sink.Refused
			item.Reason = result.describe(r) + "; it is in the data stream's failure store"
		case result.status/100 == 2, result.status == http.StatusConflict:
			item.Outcome = sink.Accepted
		case result.advice() == "":
			item.Outcome = sink.Refused
			item.Reason = result.describe(r)
		case result.concernsItsIndex() && s.destination.isOfAnotherDay(item.Time):
			if index := s.destination.indexOn(item.Time); ofOtherDays[index] == nil {
				ofOtherDays[index] = sink.Mark(result.failure(r), sink.ErrEventsAtFault)
			}
		case err == nil:
			err = result.failure(r)
		}
	}
	sink.Settle(batch[len(results):], sink.Accepted, "")
	for index, cause := range ofOtherDays {
		s.blocked.add(index, cause)
		err = cmp.Or(err, cause)
	}
	return err
}

// readResults returns one result for each event, or none if all were stored. It
// keeps no more than that, however many a wrong reply holds.
func readResults(body string, events int) (results []result, ok bool) {
	body = strings.TrimSpace(body)
	noErrors := rawjson.Lookup(body, "errors") == "false"
	// Nearly every reply is this one, and decoding it would cost more than parsing the log did.
	if noErrors && strings.Count(body, `"status"`) == events && !strings.Contains(body, `"used"`) {
		return nil, true
	}
	if !json.Valid([]byte(body)) {
		return nil, false
	}
	for element := range rawjson.Elements(rawjson.Lookup(body, "items")) {
		if len(results) == events {
			return nil, false
		}
		results = append(results, readResult(rawjson.Lookup(element, "create")))
	}
	return results, len(results) == events || noErrors && len(results) == 0
}

func readResult(object string) result {
	text := func(path ...string) string { return rawjson.Text(rawjson.Lookup(object, path...)) }
	status, _ := strconv.Atoi(text("status")) // without one, the event is tried again
	return result{
		status: status, inFailureStore: text("failure_store") == "used",
		errorType: text("error", "type"), reason: cmp.Or(text("error", "reason"), text("error")), why: text("error", "caused_by", "reason"),
	}
}

func (res *result) describe(r *httpclient.Reply) string {
	reason := strings.Trim(res.errorType+": "+res.reason+": "+res.why, ": ")
	return fmt.Sprintf("%s answered %d for an event: %s", r.Target(), res.status, r.Quote(reason))
}

// failure is the error for an event that is to be tried again. A block or a
// missing shard concerns one index, so events for other indices need not wait.
func (res *result) failure(r *httpclient.Reply) error {
	err := fmt.Errorf("%s; %s", res.describe(r), res.advice())
	if res.status == http.StatusTooManyRequests && res.errorType != "cluster_block_exception" {
		return push.MarkByStatus(err, res.status)
	}
	return err
}

// concernsItsIndex reports whether a failure is that of a blocked, closed or missing index.
func (res *result) concernsItsIndex() bool {
	return slices.Contains([]string{"cluster_block_exception", "index_closed_exception", "index_not_found_exception"}, res.errorType)
}

// advice says what to change if the target is at fault, and is "" if the document is.
func (res *result) advice() string {
	switch res.status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
	case http.StatusTooManyRequests:
		return "the write queue is full, or the disk has passed the flood stage"
	case http.StatusUnauthorized, http.StatusForbidden:
		return "lift the index's write block, or give these credentials the right to write"
	case http.StatusNotFound:
		return "create the index, or allow it in action.auto_create_index"
	default:
		return "see the target's own log"
	}
	// The reason for a bad document quotes it, so log text could fake the words below.
	if strings.HasSuffix(res.errorType, "parsing_exception") {
		return ""
	}
	switch {
	case res.errorType == "index_closed_exception":
		return "open the index"
	case res.errorType == "invalid_index_name_exception", strings.HasPrefix(res.reason, "no write index is defined"):
		return "check index"
	case strings.HasPrefix(res.reason, "pipeline with id ["):
		return "create the pipeline, or unset pipeline"
	case strings.HasPrefix(res.reason, "Validation Failed") && strings.Contains(res.reason, "shards open"):
		return "raise cluster.max_shards_per_node" // the error's type depends on which node answers
	case strings.HasPrefix(res.reason, "Document ID is not supported"):
		return "turn off generate_id"
	}
	return ""
}
