package metrics

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// write prints the family in Prometheus's text format. A counter or histogram
// that was first listed after the scrape numbered known is printed as zero.
func (f *family) write(out *bytes.Buffer, known int) {
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", f.name, f.help, f.name, f.kind)
	for _, s := range f.listed {
		if s.listedAt > known && f.kind != gauge {
			s = &series{labels: s.labels, counts: make([]uint64, len(s.counts))}
		}
		f.writeSeries(out, s)
	}
}

func (f *family) writeSeries(out *bytes.Buffer, s *series) {
	pairs := f.pairs(s.labels[:])
	if f.buckets == nil {
		writeSample(out, f.name, pairs, s.value)
		return
	}
	var total uint64
	for i, count := range s.counts {
		bound := "+Inf"
		if i < len(f.buckets) {
			bound = formatFloat(f.buckets[i])
		}
		total += count
		writeSample(out, f.name+"_bucket", append(pairs, pair("le", bound)), float64(total))
	}
	writeSample(out, f.name+"_sum", pairs, s.value)
	writeSample(out, f.name+"_count", pairs, float64(total))
}

// pairs leaves out the labels whose value is empty.
func (d *definition) pairs(values []string) (pairs []string) {
	for i, name := range d.labels {
		if values[i] != "" {
			pairs = append(pairs, pair(name, values[i]))
		}
	}
	return pairs
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func pair(name, value string) string { return name + `="` + labelEscaper.Replace(value) + `"` }

func writeSample(out *bytes.Buffer, name string, pairs []string, value float64) {
	out.WriteString(name)
	if len(pairs) > 0 {
		out.WriteString("{" + strings.Join(pairs, ",") + "}")
	}
	out.WriteString(" " + formatFloat(value) + "\n")
}

func formatFloat(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
