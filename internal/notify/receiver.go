package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/sink"
)

type kind string

const (
	alertmanager kind = "alertmanager"
	webhook      kind = "webhook"
)

var optionPrefix = map[kind]string{alertmanager: config.AlertmanagerPrefix, webhook: config.WebhookPrefix}

// A receiver is one Alertmanager, or the webhook.
type receiver struct {
	kind   kind
	key    string // its kind and place in the list, which names it in the saved state
	origin string // its scheme and host; the rest of its URL may be a secret
	url    *url.URL
	client *httpclient.Client
	wake   chan struct{}
}

func newReceivers(cfg *config.Notifications, timeout time.Duration) (receivers []*receiver, _ error) {
	const defaultTimeout = 10 * time.Second
	for _, kind := range []kind{alertmanager, webhook} {
		settings := &cfg.Alertmanager
		if kind == webhook {
			settings = &cfg.Webhook
		}
		for i, address := range settings.URLs {
			client, err := newClient(settings, address, cmp.Or(timeout, defaultTimeout))
			if bad, ok := errors.AsType[*config.Error](err); ok {
				err = &config.Error{Option: optionPrefix[kind] + bad.Option, Err: &reworded{bad.Err, withOptionsOf(kind, bad.Err.Error())}}
			}
			if err != nil {
				return nil, err
			}
			r := &receiver{kind: kind, key: fmt.Sprint(kind, "-", i), url: client.URL(), client: client, wake: make(chan struct{}, 1)}
			r.origin = r.url.Scheme + "://" + r.url.Host
			if kind == alertmanager && !strings.HasSuffix(r.url.Path, alertsPath) {
				r.url = r.url.JoinPath(alertsPath)
			}
			receivers = append(receivers, r)
		}
	}
	return receivers, nil
}

const alertsPath = "/api/v2/alerts"

func newClient(s *config.Receiver, address *url.URL, timeout time.Duration) (*httpclient.Client, error) {
	switch {
	case s.HTTPPassword != "" && s.HTTPUser == "":
		return nil, config.Errorf("http_user", "is needed beside http_passwd")
	case s.HTTPUser != "" && (s.BearerToken != "" || s.BearerTokenFile != ""):
		return nil, config.Errorf("http_user", "cannot be used with a token; set one way to authenticate")
	case s.BearerToken != "" && s.BearerTokenFile != "":
		return nil, config.Errorf("bearer_token", "cannot be used with bearer_token_file; set one")
	case (s.CertFile == "") != (s.KeyFile == ""):
		return nil, config.Errorf("cert_file", "goes with key_file; set both")
	}
	return httpclient.NewClient(&config.Target{
		URL: address, Timeout: timeout, Header: s.Header,
		HTTPUser: s.HTTPUser, HTTPPassword: s.HTTPPassword, BearerToken: s.BearerToken, BearerTokenFile: s.BearerTokenFile,
		CAFile: s.CAFile, CertFile: s.CertFile, KeyFile: s.KeyFile, InsecureSkipVerify: s.InsecureSkipVerify,
	}, "https://example.com")
}

// errRefused says that the receiver objects to this one message, so that another try would only hold up the rest.
var errRefused = errors.New("refused")

func (r *receiver) send(ctx context.Context, body []byte) error {
	const maxReply = 1 << 20
	header := http.Header{"Content-Type": {"application/json"}}
	reply, err := r.client.Do(ctx, httpclient.Request{Method: http.MethodPost, URL: r.url, Header: header, Body: body, MaxReply: maxReply})
	switch {
	case err != nil:
		return r.failure(nil, err.Error())
	case reply.OK(), r.kind == webhook && reply.Status/100 == 2: // Slack calls its "ok" HTML
		return nil
	}
	text := reply.Err().Error()
	switch reply.Status {
	case http.StatusUnauthorized:
		return r.failure(nil, reply.String()+"; check http_user and http_passwd, or bearer_token")
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return r.failure(errRefused, text)
	}
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After")) // without it, the usual pause
	return r.failure(&sink.BusyError{Wait: time.Duration(seconds) * time.Second}, text)
}

// failure shows no more of the URL than its origin.
func (r *receiver) failure(cause error, text string) error {
	wholeURL := regexp.MustCompile(regexp.QuoteMeta(r.origin) + `[^\s"]*[^\s":]`)
	return &reworded{cause, withOptionsOf(r.kind, wholeURL.ReplaceAllLiteralString(text, r.origin))}
}

// sinkOption finds the options that httpclient's advice names.
var sinkOption = regexp.MustCompile(` (url|(ca|cert|key|bearer_token)_file|http_user|http_passwd|bearer_token)\b`)

func withOptionsOf(k kind, text string) string {
	return sinkOption.ReplaceAllString(text, " "+optionPrefix[k]+"$1")
}

// A reworded error has a text of its own in place of its cause's.
type reworded struct {
	cause error
	text  string
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// Check returns the error that New would, and makes no connection.
func Check(cfg *config.Notifications) error {
	_, err := newReceivers(cfg, 0)
	return err
}

// A Trial is the result of a test notification.
type Trial struct {
	Option, Origin string
	Err            error
}

// Try sends a test to each receiver of a config that passes Check. Alertmanager's is an alert that is
// resolved already, and so wakes nobody.
func Try(ctx context.Context, cfg *config.Notifications, timeout time.Duration) (trials []Trial) {
	const text = "klogtrace check: a test of this receiver"
	now := time.Now()
	ended := now.Add(-alertLifetime) // whatever the difference between the clocks
	bodies := map[kind]any{
		webhook: webhookPost{Text: text},
		alertmanager: []alert{{
			Labels: map[string]string{"alertname": "KlogtraceTest"}, Annotations: map[string]string{"summary": text}, StartsAt: ended, EndsAt: ended,
		}},
	}
	receivers, _ := newReceivers(cfg, timeout)
	for _, r := range receivers {
		body, err := json.Marshal(bodies[r.kind])
		if err == nil {
			err = r.send(ctx, body)
		}
		r.client.Close()
		trials = append(trials, Trial{optionPrefix[r.kind] + "url", r.origin, err})
	}
	return trials
}
