package metrics

import (
	"slices"
	"strings"
	"unicode"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

const (
	maxLabelBytes = 128
	// other stands for the values of untrusted labels that have no series of their own.
	other = "other"
)

type labelValues [3]string

func valuesOf(labels []string) (values labelValues) {
	copy(values[:], labels)
	return values
}

// A definition declares a metric.
type definition struct {
	name, help string
	kind       metricType
	labels     []string
	untrusted  int // how many of the first labels come from log text
	places     int // how many series may have such values; 0 means defaultPlaces
	buckets    []float64
}

// A family is one metric with all its series.
type family struct {
	*definition
	byLabels map[labelValues]*series
	// listed are the series that scrapes show. newcomers have appeared since the last scrape.
	listed, newcomers []*series
	// recent finds most series without the map. It is emptied whenever one may lose its place.
	recent [128]*series
}

type series struct {
	labels labelValues
	value  float64  // a histogram's sum
	counts []uint64 // of each of a histogram's buckets alone, the last being +Inf
	used   bool     // since a tally was last merged
	standing
}

// at returns the series to count in, for labels as they stand in an event.
func (f *family) at(labels labelValues) *series {
	recent := &f.recent[labels.quickHash()%uint(len(f.recent))]
	if s := *recent; s != nil && s.labels == labels {
		s.used = true
		return s
	}
	clean := labels
	for i := range f.untrusted {
		clean[i] = cleanLabel(labels[i])
	}
	s := f.atClean(clean)
	if s.labels == labels {
		*recent = s
	}
	return s
}

// quickHash reads only the length and one byte of each value.
func (l *labelValues) quickHash() (hash uint) {
	for _, value := range l {
		if value != "" {
			hash = hash*37 + uint(len(value))*11 + uint(value[len(value)/2])
		}
	}
	return hash
}

func (f *family) atClean(labels labelValues) *series {
	s := f.byLabels[labels]
	switch {
	case s == nil:
		s = f.newSeries(labels)
	case s.leavesAt != 0:
		s = f.atClean(f.folded(labels))
	}
	s.used = true
	return s
}

func (f *family) newSeries(labels labelValues) *series {
	s := new(series)
	for i, value := range labels {
		s.labels[i] = strings.Clone(value)
	}
	if f.buckets != nil {
		s.counts = make([]uint64, len(f.buckets)+1)
	}
	if f.byLabels == nil {
		f.byLabels = make(map[labelValues]*series)
	}
	if f.folded(labels) == labels {
		f.listed = append(f.listed, s)
	} else {
		f.thinNewcomers()
		s.competes = true
		f.newcomers = append(f.newcomers, s)
	}
	f.byLabels[s.labels] = s
	return s
}

// folded returns the labels of the series that counts for those without a place.
func (f *family) folded(labels labelValues) labelValues {
	for i := range f.untrusted {
		if labels[i] != "" {
			labels[i] = other
		}
	}
	return labels
}

// cleanLabel makes log text fit for a label. It also replaces invalid UTF-8, as strings.Map does.
func cleanLabel(value string) string {
	if value == other {
		return "'" + other + "'" // so that no client passes for the rest
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, rawjson.CutText(value, maxLabelBytes))
}

func (f *family) observe(labels labelValues, value float64) {
	s := f.at(labels)
	s.value += value
	bucket, _ := slices.BinarySearch(f.buckets, value)
	s.counts[bucket]++
}

// take moves what another series has counted into s.
func (s *series) take(from *series) {
	s.value += from.value
	for i, count := range from.counts {
		s.counts[i] += count
	}
	from.value = 0
	from.used = false
	clear(from.counts)
}

// take moves a tally's counts into f. The tally keeps its series, so that its next use allocates nothing.
func (f *family) take(tally *family) {
	for _, list := range [...][]*series{tally.listed, tally.newcomers} {
		for _, counted := range list {
			if counted.used {
				f.atClean(counted.labels).take(counted)
			}
		}
	}
}
