package notify

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
)

// maxWaiting bounds the messages for one receiver. Past it, the oldest are dropped.
const maxWaiting = 500

// A message is the body of one request.
type message struct {
	// Key is not empty for a message that replaces an earlier one with the same key.
	Key     string          `json:"key,omitempty"`
	Body    json.RawMessage `json:"body"`
	Expires time.Time       `json:"expires"`
}

type outcome string

const (
	sent    outcome = "sent"
	failed  outcome = "failed" // and to be tried again
	dropped outcome = "dropped"
)

func (n *Notifier) count(r *receiver, what outcome, count int) {
	n.env.Metrics.Add(metrics.Notifications, count, string(r.kind), string(what))
}

// post gives a message to every receiver of a kind. The caller holds mu.
func (n *Notifier) post(to kind, key string, body any, expires time.Time) {
	encoded, err := json.Marshal(body)
	if err != nil {
		n.env.Log.Error("a notification cannot be encoded", "error", err)
		return
	}
	for _, r := range n.receivers {
		if r.kind != to {
			continue
		}
		waiting := slices.DeleteFunc(n.Waiting[r.key], func(m *message) bool { return key != "" && m.Key == key })
		if len(waiting) >= maxWaiting {
			waiting = slices.Delete(waiting, 0, 1)
			n.drop(r, errors.New("too many are waiting"))
		}
		n.Waiting[r.key] = append(waiting, &message{Key: key, Body: encoded, Expires: expires})
		n.unsaved = true
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

func (n *Notifier) drop(r *receiver, why error) {
	n.count(r, dropped, 1)
	n.env.Log.Error("a notification was given up", "receiver", r.kind, "error", why)
}

// keepSending runs until Close. Each receiver has its own, so that a dead one holds up no other.
func (n *Notifier) keepSending(ctx context.Context, r *receiver) {
	defer r.client.Close()
	defer func() {
		if cause := recover(); cause != nil {
			n.env.Metrics.Add(metrics.Panics, 1)
			logging.Panic(n.env.Log, cause)
		}
	}()
	backoff := deliver.NewBackoff()
	for {
		var retry <-chan time.Time
		n.save()
		if backoff.Wait(time.Now()) == 0 {
			n.sendWaiting(ctx, r, &backoff)
		}
		if backoff.Failures > 0 {
			retry = time.After(backoff.Wait(time.Now()))
		}
		select {
		case <-r.wake:
		case <-retry:
		case <-n.closing:
			if backoff.Failures == 0 {
				n.sendWaiting(ctx, r, &backoff)
			}
			return
		}
	}
}

// sendWaiting stops at the first failure that is worth another try, so that the order holds.
func (n *Notifier) sendWaiting(ctx context.Context, r *receiver, backoff *deliver.Backoff) {
	for m := n.oldest(r); m != nil; m = n.oldest(r) {
		err := errExpired
		if n.env.Now().Before(m.Expires) {
			err = r.send(ctx, m.Body)
		}
		switch {
		case err == nil:
			n.count(r, sent, 1)
		case errors.Is(err, errExpired), errors.Is(err, errRefused):
			n.drop(r, err)
		default:
			n.count(r, failed, 1)
			n.env.Log.Warn("a notification was not delivered, and is tried again", "receiver", r.kind, "error", err)
			backoff.Fail(err, time.Now())
			return
		}
		n.remove(r, m)
		n.save()
	}
	backoff.Reset()
}

var errExpired = errors.New("it could not be delivered in time")

func (n *Notifier) oldest(r *receiver) *message {
	n.mu.Lock()
	defer n.mu.Unlock()
	if waiting := n.Waiting[r.key]; len(waiting) > 0 {
		return waiting[0]
	}
	return nil
}

func (n *Notifier) remove(r *receiver, done *message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Waiting[r.key] = slices.DeleteFunc(n.Waiting[r.key], func(m *message) bool { return m == done })
	n.unsaved = true
}
