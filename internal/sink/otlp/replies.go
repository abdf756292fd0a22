package otlp

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/protofield"
	"github.com/klogtrace/klogtrace/internal/sink/push"
)

func (s *otlpSink) settle(batch []*sink.Item, r *httpclient.Reply) error {
	body := []byte(r.Body)
	switch {
	case push.Acknowledged(r): // empty, or JSON, which some receivers answer whatever they were sent
		partial := rawjson.Lookup(r.Body, "partialSuccess")
		rejected, _ := strconv.ParseUint(rawjson.Text(rawjson.Lookup(partial, "rejectedSpans")), 10, 64) // absent is zero
		s.settleSuccess(batch, r, rejected, rawjson.Text(rawjson.Lookup(partial, "errorMessage")))
	case r.OK() && protofield.Valid(body) && protofield.Bytes(body, responsePartialSuccess) != nil:
		partial := protofield.Bytes(body, responsePartialSuccess)
		s.settleSuccess(batch, r, protofield.Varint(partial, partialRejectedSpans), string(protofield.Bytes(partial, partialMessage)))
	case !isRPCStatus(r):
		return push.Failure(r)
	case isFinal(r.Status):
		sink.Settle(batch, sink.Refused, r.Saying(string(protofield.Bytes(body, rpcStatusMessage))))
	default:
		return push.FailureSaying(r, string(protofield.Bytes(body, rpcStatusMessage)))
	}
	return nil
}

// settleSuccess reads a success, which may still reject spans. It does not say
// which, and must not be sent again.
func (s *otlpSink) settleSuccess(batch []*sink.Item, r *httpclient.Reply, rejected uint64, message string) {
	if rejected > 0 {
		sink.Settle(batch, sink.Refused, fmt.Sprintf("%s rejected %d spans of this batch: %s", r.Target(), rejected, r.Quote(message)))
		return
	}
	if message != "" {
		s.log.Warn("the target accepted the spans with a warning", "target", r.Target(), "error", r.Quote(message))
	}
	sink.Settle(batch, sink.Accepted, "")
}

// isRPCStatus tells a receiver's own error, which the protocol requires to be protobuf, from a proxy's.
func isRPCStatus(r *httpclient.Reply) bool {
	body := []byte(r.Body)
	declared := strings.Contains(strings.ToLower(r.Header.Get("Content-Type")), "protobuf")
	return r.Status >= http.StatusBadRequest && protofield.Valid(body) && (declared || protofield.Bytes(body, rpcStatusMessage) != nil)
}

// isFinal follows the protocol, but for what an operator can mend or a smaller request may pass.
func isFinal(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return false
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusRequestEntityTooLarge:
		return false
	}
	return true
}
