package report

import (
	"cmp"
	"iter"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// This file counts the summaries that a lean audit log has in place of its healthy records.

const (
	// unlisted names the users and resources that were too light for a summary to list.
	unlisted = "(light ones)"
	// anyNamespace stands for the namespace, which a summary does not have.
	anyNamespace = "?"
)

// addSummary counts a summary whose time and server are asked about.
func (c *counts) addSummary(ev *event.Event, cluster string) {
	c.totals.Summarised += plausible(ev.Summary.Requests)
	for i := range ev.Summary.Calls {
		call := &ev.Summary.Calls[i]
		r := requestOf(call)
		if !c.options.Scope.admitsRequest(r) {
			continue
		}
		if call.DeprecatedAPI != "" {
			c.load.addDeprecated(ev, r, call.DeprecatedAPI, call.RemovedRelease, plausible(call.Requests))
		}
		if call.Stream != "" {
			continue
		}
		var span diagnose.Span
		for at, requests := range partsOf(ev, call) {
			span = span.Join(observe.AtTime(at))
			c.addAudited(place{cluster, ev.Server}, at, r.User, requests)
		}
		c.load.addCall(r, call, span)
	}
}

// requestOf returns what the requests of a call have in common, and the duration of the longest.
func requestOf(call *event.Call) *parser.Request {
	r := &parser.Request{
		Verb: cmp.Or(call.Verb, unlisted), Resource: call.Resource, Namespace: anyNamespace, Duration: call.Longest,
		User: call.User, ImpersonatedUser: call.ImpersonatedUser, Component: call.Component,
	}
	if call.Rest {
		r.User = unlisted
		r.Resource = unlisted
	}
	return r
}

// partsOf yields the middle of each part of the minute in which a call had requests, and their number.
func partsOf(ev *event.Event, call *event.Call) iter.Seq2[time.Time, int] {
	counts := call.Counts
	if len(counts) == 0 {
		counts = []int{call.Requests}
	}
	length := event.SummaryLength / time.Duration(len(counts))
	return func(yield func(time.Time, int) bool) {
		for i, requests := range counts {
			middle := ev.Summary.Start.Add(time.Duration(i)*length + length/2)
			if middle.After(ev.Time) {
				middle = ev.Time // the log ended there
			}
			if requests > 0 && !yield(middle, plausible(requests)) {
				return
			}
		}
	}
}

// addCall spreads the requests between two bounds of a summary evenly over the finer buckets of a Latency.
func (l *loadCounter) addCall(r *parser.Request, call *event.Call, span diagnose.Span) {
	l.addShare(r, Share{Requests: plausible(call.Requests)})
	if call.Unpaged > 0 {
		l.addLists(r, span, plausible(call.Unpaged))
	}
	shortest := event.LatencyBounds[0] / 2
	for i, requests := range call.Latency[:min(len(call.Latency), len(event.LatencyBounds))] {
		first, last := bucketOf(shortest), bucketOf(min(event.LatencyBounds[i], max(call.Longest, shortest)))
		left := plausible(requests)
		for bucket := first; bucket <= last && left > 0; bucket++ {
			bucketsLeft := last - bucket + 1
			part := (left + bucketsLeft/2) / bucketsLeft
			l.addLatency(r, bucket, part, call.Longest)
			left -= part
		}
		shortest = event.LatencyBounds[i]
	}
}
