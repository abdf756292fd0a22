package testlog

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

// An auditSample is a record of the incident runs, and what is replaced in it.
type auditSample struct {
	line string

	AuditID, Stage           string
	RequestReceivedTimestamp time.Time
	StageTimestamp           time.Time
	ResponseStatus           struct{ Code int }
	Annotations              map[string]string
}

// auditSamples are the requests that succeeded quickly, and the slow ones that say where their time went.
var auditSamples = sync.OnceValues(func() (quick, slow []auditSample) {
	for _, name := range Names("logs/incidents/*/audit.log.gz") {
		for _, line := range Lines(name) {
			sample := auditSample{line: line}
			if err := json.Unmarshal([]byte(line), &sample); err != nil {
				panic(err)
			}
			isTimed := sample.Annotations["apiserver.latency.k8s.io/total"] != ""
			switch took := sample.StageTimestamp.Sub(sample.RequestReceivedTimestamp); {
			case sample.Stage != "ResponseComplete", strings.Contains(line, `"verb":"watch"`):
			case isTimed && took > 500*time.Millisecond:
				slow = append(slow, sample)
			case !isTimed && took < 500*time.Millisecond && sample.ResponseStatus.Code < 400:
				quick = append(quick, sample)
			}
		}
	}
	return quick, slow
})

// An AuditGenerator makes an endless audit log from the records of the incident
// runs, each with a time and id of its own. One request in a hundred is slow.
type AuditGenerator struct {
	// Now is the time of the last record.
	Now time.Time
	// Slow counts the slow requests so far.
	Slow int

	random *rand.Rand
}

// NewAuditGenerator returns an AuditGenerator whose log starts in 2026.
func NewAuditGenerator(seed uint64) *AuditGenerator {
	return &AuditGenerator{Now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(seed, 0))}
}

// Next returns the next record.
func (g *AuditGenerator) Next() string {
	const layout = "2006-01-02T15:04:05.000000Z"
	deck, slow := auditSamples()
	if g.random.IntN(100) == 0 {
		deck = slow
		g.Slow++
	}
	sample := &deck[g.random.IntN(len(deck))]
	g.Now = g.Now.Add(time.Duration(1+g.random.IntN(10_000)) * time.Microsecond)
	received := g.Now.Add(sample.RequestReceivedTimestamp.Sub(sample.StageTimestamp))
	line := strings.Replace(sample.line, sample.AuditID[:8], fmt.Sprintf("%08x", g.random.Uint32()), 1)
	line = strings.Replace(line, sample.RequestReceivedTimestamp.Format(layout), received.Format(layout), 1)
	return strings.Replace(line, sample.StageTimestamp.Format(layout), g.Now.Format(layout), 1)
}

// Lines returns the next n records.
func (g *AuditGenerator) Lines(n int) (lines []string) {
	for range n {
		lines = append(lines, g.Next())
	}
	return lines
}
