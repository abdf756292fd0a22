package event

import "time"

// A clock writes times in UTC, as [time.RFC3339Nano] does. It keeps the text of the latest minute, which the next time is likely to share.
type clock struct {
	minute int64 // its start, in Unix time
	text   []byte
}

func (c *clock) append(dst []byte, t time.Time) []byte {
	second := t.Unix() - c.minute
	if second < 0 || second >= 60 || c.text == nil {
		second = int64(t.UTC().Second())
		c.minute = t.Unix() - second
		c.text = t.UTC().AppendFormat(c.text[:0], "2006-01-02T15:04:")
	}
	dst = append(dst, c.text...)
	dst = append(dst, '0'+byte(second/10), '0'+byte(second%10), '.')
	nanos := uint32(t.Nanosecond())
	dst = appendThreeDigits(appendThreeDigits(appendThreeDigits(dst, nanos/1e6), nanos/1e3%1e3), nanos%1e3)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if nanos == 0 {
		dst = dst[:len(dst)-len(".")]
	}
	return append(dst, 'Z')
}

func appendThreeDigits(dst []byte, n uint32) []byte {
	return append(dst, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
}
