// Package metrics counts events and deliveries for Prometheus.
package metrics

import (
	"bytes"
	"sync"
)

// A Set is the metrics of one instance. It is safe for concurrent use, and a
// nil Set counts nothing.
type Set struct {
	mu        sync.Mutex
	families  []family               // by Metric
	joined    []byte                 // holds a label that is made of two values
	incidents map[incidentKey]string // the labels of those that are open

	spareTallies []*Set
	scrapes      int // how many there have been
	lastStored   int // the number of the last scrape by a Prometheus
}

// NewSet returns a Set that has counted nothing. A metric without labels is there from the start.
func NewSet() *Set {
	s := &Set{families: make([]family, len(definitions))}
	for i := range s.families {
		s.families[i].definition = &definitions[i]
		if definitions[i].labels == nil {
			s.families[i].at(labelValues{})
		}
	}
	return s
}

// Add increases a counter. It takes a value for each of the counter's labels.
func (s *Set) Add(counter Metric, n int, labels ...string) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.count(counter, valuesOf(labels), float64(n))
	}
}

// Set sets a gauge. It takes a value for each of the gauge's labels.
func (s *Set) Set(gauge Metric, n int, labels ...string) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.families[gauge].at(valuesOf(labels)).value = float64(n)
	}
}

func (s *Set) count(counter Metric, labels labelValues, amount float64) {
	s.families[counter].at(labels).value += amount
}

// Tally returns an empty Set to count in, which [Set.Merge] may later add to s. It is nil if s is.
func (s *Set) Tally() *Set {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.spareTallies) - 1
	if last < 0 {
		return NewSet()
	}
	tally := s.spareTallies[last]
	s.spareTallies = s.spareTallies[:last]
	return tally
}

// Merge adds what a tally has counted. It takes the tally back for reuse, so the caller must not use it again.
func (s *Set) Merge(tally *Set) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.families {
		s.families[i].take(&tally.families[i])
	}
	s.spareTallies = append(s.spareTallies, tally)
}

// Text returns every metric in Prometheus's text format.
func (s *Set) Text() []byte { return s.scrape(nil) }

// A scraper is a Prometheus, or an agent that stores samples as one does.
//
// Prometheus takes the first sample of a series for its starting point, so
// increase() would miss all that was counted before it. A scraper therefore
// gets each series as zero once, and its true value from the next scrape on.
type scraper struct {
	last int // the number of its last scrape, or 0
}

// scrape returns the true values of all series if by is nil.
func (s *Set) scrape(by *scraper) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrapes++
	known := s.scrapes
	if by != nil {
		known = by.last
		if known == 0 {
			// It may be one that has reconnected, which would take a zero for a restart and count everything again.
			known = s.lastStored
		}
		by.last = s.scrapes
		s.lastStored = s.scrapes
	}
	var out bytes.Buffer
	for i := range s.families {
		s.families[i].settle(s.scrapes)
		s.families[i].write(&out, known)
		if Metric(i) == openIncidents {
			s.writeIncidents(&out)
		}
	}
	return out.Bytes()
}
