package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/terminal"
)

// drawTimeline returns a title and lines of at most 100 columns:
//
//	cp-1       ▁    ▁      ▁
//	cp-2        ▁  ▁  █▆▂
//	  failed          !
func (r *Report) drawTimeline() (title string, lines []string) {
	const labelWidth = 32
	t := r.Timeline
	peak, slots := Millis(1), len(t.Servers[0].Slots)
	for _, row := range t.Servers {
		for _, slot := range row.Slots {
			peak = max(peak, slot.Total)
		}
	}
	var labels, marks []string
	draw := func(label string, always bool, mark func(slot int) rune) {
		row := make([]rune, slots)
		for i := range row {
			row[i] = mark(i)
		}
		if always || strings.TrimSpace(string(row)) != "" {
			labels, marks = append(labels, shorten(terminal.Safe(label), labelWidth)), append(marks, string(row))
		}
	}
	heights := []rune("·▁▂▃▄▅▆▇█")
	for _, row := range t.Servers {
		label := OrUnnamed(row.Server)
		if row.Server == "" && len(t.Servers) == 1 {
			label = "requests"
		}
		if r.Requests.Count == 0 {
			draw(label, true, func(i int) rune { return []rune("·!")[min(row.Slots[i].Failed, 1)] })
			continue
		}
		draw(label, true, func(i int) rune {
			return heights[int(math.Ceil(float64(len(heights)-1)*(float64(row.Slots[i].Total)/float64(peak))))]
		})
		draw("  failed", false, func(i int) rune { return rune(" !"[min(row.Slots[i].Failed, 1)]) })
	}

	width := len([]rune(slices.MaxFunc(labels, func(a, b string) int { return len([]rune(a)) - len([]rune(b)) })))
	for i := range labels {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%-*s  %s", width, labels[i], marks[i]), " "))
	}
	lines = append(lines, strings.Repeat(" ", width+2)+t.axis(slots))
	if more := r.LeftOut["timeline.servers"]; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", more))
	}
	if r.Requests.Count == 0 {
		return fmt.Sprintf("Timeline (UTC): a column is %v, and ! marks failed requests", t.Slot), lines
	}
	return fmt.Sprintf("Timeline (UTC): a column is %v, and a full bar is %v of slow requests", t.Slot, peak), lines
}

func (t *Timeline) axis(slots int) string {
	const every = 15
	layout := time.TimeOnly
	if time.Duration(t.Slot) >= 15*time.Minute {
		layout = "Jan 2 15:04"
	}
	var axis strings.Builder
	for i := 0; i < slots; i += every {
		fmt.Fprintf(&axis, "%-*s", every, "└"+t.Start.Add(time.Duration(i)*time.Duration(t.Slot)).Format(layout))
	}
	return strings.TrimRight(axis.String(), " ")
}
