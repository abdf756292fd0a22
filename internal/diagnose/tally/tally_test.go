package tally

import (
	"fmt"
	"testing"
)

type row struct {
	name  string
	count int
}

func TestAHeavyNameStaysHoweverLateItComes(t *testing.T) {
	table := New(10, func(r *row) float64 { return float64(r.count) })
	for i := range 10_000 {
		table.Row(fmt.Sprint("light-", i)).count++
		if i > 8000 {
			table.RowOfBytes([]byte("heavy")).count++
		}
	}
	first := table.Sorted(func(r *row, name string) { r.name = name })[0]
	if first.name != "heavy" || first.count < 1990 {
		t.Errorf("the first row is %+v, want heavy with about 2000", *first)
	}
	if table.Len() > 20 || table.Len()+table.Dropped() < 10_001 {
		t.Errorf("%d rows kept and %d dropped of 10001", table.Len(), table.Dropped())
	}
}
