package observe

import (
	"cmp"
	"encoding/json"
	"time"
)

// A Moment is a time, in nanoseconds since 1970. The diagnosis mostly copies and compares times, which is much
// cheaper with a number than with a time.Time. It is written as a time.Time in UTC is. The zero Moment is no time.
type Moment int64

// Times outside these years count as the nearest within them, so that no sum of a Moment and a threshold overflows.
var firstTime, lastTime = time.Unix(0, 1), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// MomentOf returns the Moment of a time.
func MomentOf(t time.Time) Moment {
	switch seconds := t.Unix(); {
	case seconds > firstTime.Unix() && seconds < lastTime.Unix():
		return Moment(t.UnixNano())
	case t.IsZero():
		return 0
	case seconds > 0:
		return Moment(lastTime.UnixNano())
	}
	return Moment(firstTime.UnixNano())
}

// UTC returns the moment as a time.Time.
func (m Moment) UTC() time.Time {
	if m.IsZero() {
		return time.Time{}
	}
	return time.Unix(0, int64(m)).UTC()
}

func (m Moment) String() string { return m.UTC().String() }

// IsZero reports whether it is no time.
func (m Moment) IsZero() bool { return m == 0 }

// Unix returns the whole seconds since 1970.
func (m Moment) Unix() int64 { return int64(m) / int64(time.Second) }

// Add returns the moment that is some time later.
func (m Moment) Add(d time.Duration) Moment { return m + Moment(d) }

// Sub returns the time since another moment.
func (m Moment) Sub(other Moment) time.Duration { return time.Duration(m - other) }

// Before reports whether it is earlier than another.
func (m Moment) Before(other Moment) bool { return m < other }

// After reports whether it is later than another.
func (m Moment) After(other Moment) bool { return m > other }

// Compare puts the earlier of two first.
func (m Moment) Compare(other Moment) int { return cmp.Compare(m, other) }

// MarshalJSON implements json.Marshaler.
func (m Moment) MarshalJSON() ([]byte, error) { return m.UTC().MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(data []byte) error {
	var t time.Time
	err := json.Unmarshal(data, &t)
	*m = MomentOf(t)
	return err
}

// GobEncode implements gob.GobEncoder.
func (m Moment) GobEncode() ([]byte, error) { return m.UTC().GobEncode() }

// GobDecode implements gob.GobDecoder.
func (m *Moment) GobDecode(data []byte) error {
	var t time.Time
	err := t.GobDecode(data)
	*m = MomentOf(t)
	return err
}
