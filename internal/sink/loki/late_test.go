package loki

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

// aged returns an event of each age.
func aged(ages ...time.Duration) (batch sinktest.Batch) {
	now := time.Now()
	for _, age := range ages {
		batch = batch.At(now.Add(-age), "x")
	}
	return batch
}

func TestSixShuffledHoursAreAllStored(t *testing.T) {
	var ages []time.Duration
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(2160) {
		ages = append(ages, time.Duration(i)*10*time.Second)
	}
	loki := new(testloki.Loki)
	s := openLoki(t, loki)
	for batch := range slices.Chunk(aged(ages...), 200) {
		testlog.Expect(t, "trouble", s.Try(batch), "")
	}
	testlog.Expect(t, "stored and discarded", [2]int{len(loki.Entries()), loki.Discarded()}, [2]int{2160, 0})
}

func TestARetryKeepsItsLabelsWhileThatIsSafe(t *testing.T) {
	for _, c := range []struct {
		age, sinceFirstTry time.Duration
		lateAfter          string
		late               bool
	}{
		{29 * time.Minute, 0, "", false}, {31 * time.Minute, 0, "", true},
		{49 * time.Minute, 48 * time.Minute, "", false}, {51 * time.Minute, 50 * time.Minute, "", true}, {40 * time.Minute, 5 * time.Minute, "", true},
		{2 * time.Minute, 0, "1m", true}, {5 * time.Hour, 0, "0", false},
	} {
		loki, batch := new(testloki.Loki), aged(c.age)
		batch[0].Since = time.Now().Add(-c.sinceFirstTry)
		testlog.Expect(t, "trouble", openLoki(t, loki, "late_after", c.lateAfter).Try(batch), "")
		testlog.Expect(t, fmt.Sprint(c), loki.Entries()[0].Labels["late"] != "", c.late)
	}
}

func TestSlotsAreHalfHoursOfUTC(t *testing.T) {
	loki, start := new(testloki.Loki), time.Date(2020, 3, 30, 23, 44, 59, 0, time.FixedZone("Nepal", 345*60))
	openLoki(t, loki).Try(sinktest.Batch{}.At(start, "x").At(start.Add(time.Second), "x"))
	first, second := loki.Entries()[0].Labels["late"], loki.Entries()[1].Labels["late"]
	testlog.Expect(t, "slots", min(first, second)+" "+max(first, second), "2020-03-30T17:30Z 2020-03-30T18:00Z")
}

func TestAnEventThatIsTooFarBehindGoesToALateStream(t *testing.T) {
	loki, batch := new(testloki.Loki), aged(-50*time.Minute, 20*time.Minute, 0)
	s := openLoki(t, loki)
	testlog.Expect(t, "trouble", s.Try(batch[:1])+s.Try(batch[1:]), "")
	testlog.Expect(t, "outcomes", fmt.Sprint(batch.Outcomes(), len(loki.Entries())), "AAA3")
}

func TestLabelsThatLeaveNoRoomForLateStillWork(t *testing.T) {
	for _, labels := range []string{"late=mine", strings.Join(strings.Split("abcdefghijklmn", ""), "=1,") + "=1"} {
		batch := aged(time.Hour)
		s := openLoki(t, new(testloki.Loki), "labels", labels)
		testlog.Expect(t, labels, s.Try(batch)+batch.Outcomes(), "A")
		testlog.ExpectContains(t, s.Warnings, "no room for the label late")
	}
}

func TestAFullTenantLosesNothing(t *testing.T) {
	loki, batch := &testloki.Loki{MaxStreams: 1}, aged(0, 2*time.Hour, time.Second)
	s := openLoki(t, loki)
	s.Try(batch[:1])
	sinktest.ExpectKind(t, s.Send(t.Context(), batch[1:]), sink.ErrBusy)
	testlog.Expect(t, "the event of the new stream waits", batch.Outcomes()[:2], "AP")
}
