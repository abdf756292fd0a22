package push

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// Failure is the error for a reply that is not the store's own answer about an event.
// The batch is worth trying again, since an operator can mend the cause.
func Failure(r *httpclient.Reply) error { return FailureSaying(r, r.Body) }

// FailureSaying is Failure with a text in place of the body, for a body that had to be decoded.
func FailureSaying(r *httpclient.Reply, text string) error {
	if r.Status < http.StatusMultipleChoices {
		return fmt.Errorf("%s; that is no reply to a push; %s", r.Saying(text), r.Advice())
	}
	return MarkByStatus(fmt.Errorf("%s; %s", r.Saying(text), r.Advice()), r.Status)
}

// MarkByStatus tells the sender what kind of failure a status stands for.
func MarkByStatus(err error, status int) error {
	switch status {
	case http.StatusRequestEntityTooLarge:
		return sink.Mark(err, sink.ErrTooLarge)
	case http.StatusTooManyRequests:
		return sink.Mark(err, sink.ErrBusy)
	case http.StatusUnauthorized, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return sink.Mark(err, sink.ErrUnreachable)
	}
	return err
}

// Acknowledged reports whether a reply is a plain success. Its body must be
// empty, "ok", or a JSON object that tells of no error: gateways put theirs in a 200.
func Acknowledged(r *httpclient.Reply) bool {
	switch body := strings.TrimSpace(r.Body); {
	case !r.OK():
		return false
	case body == "", strings.EqualFold(body, "ok"):
		return true
	default:
		return body[0] == '{' && json.Valid([]byte(body)) && !tellsOfError(body)
	}
}

func tellsOfError(object string) bool {
	for key, value := range rawjson.Members(object) {
		text := strings.ToLower(rawjson.Text(value))
		switch strings.ToLower(key) {
		case "error", "errors":
			if !slices.Contains([]string{"", "null", "false", "0", "[]", "{}"}, text) {
				return true
			}
		case "status", "success", "ok":
			if slices.Contains([]string{"error", "fail", "failed", "failure", "false"}, text) {
				return true
			}
		}
	}
	return false
}
