package agent

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/zone"
)

// openZones lets each log have a zone of its own, unless the user has named one for all.
func (f *Flusher) openZones(own *time.Location) {
	f.zones = zone.New(own)
	f.state.readJSON(zonesFile, f.zones)
	if f.cfg.Parser.Location == nil {
		f.cfg.Parser.ZoneOf = f.zones.ZoneOf
	}
}

// learnZones takes the survey of a chunk's first sight, and reports whether the chunk must be dated again.
func (f *Flusher) learnZones(survey *zone.Survey) (isOutdated bool) {
	changes, isOutdated := f.zones.Learn(survey)
	for _, c := range changes {
		f.log.Info("a log shows its time zone", "log", strings.ReplaceAll(c.Source, "\x00", " "), "zone", c.Name())
	}
	if changes != nil {
		f.state.writeJSON(zonesFile, f.zones)
	}
	return isOutdated
}
