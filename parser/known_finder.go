package parser

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"strings"
)

// A wordFinder tells in one pass which of up to 64 patterns a text has. It looks only at
// every fourth position: wherever a pattern stands, one of its first four bytes is at such a position.
type wordFinder struct {
	patterns []string
	bySample [1 << finderBits]rowSet
}

const (
	finderBits = 12
	sampleLen  = 4
)

// A rowSet has a bit for each pattern.
type rowSet uint64

// newWordFinder takes patterns of at least seven bytes.
func newWordFinder(patterns []string) *wordFinder {
	if len(patterns) > 64 {
		panic("more patterns than a rowSet has bits")
	}
	finder := &wordFinder{patterns: patterns}
	for row, pattern := range patterns {
		for offset := range sampleLen {
			finder.bySample[hashSample(pattern[offset:offset+sampleLen])] |= 1 << row
		}
	}
	return finder
}

func hashSample(sample string) uint32 {
	const spread = 0x9e3779b1
	return binary.LittleEndian.Uint32([]byte(sample)) * spread >> (32 - finderBits)
}

// find returns the patterns that are in a text.
func (f *wordFinder) find(text string) (found rowSet) {
	for at := 0; at+sampleLen <= len(text); at += sampleLen {
		if rows := f.bySample[hashSample(text[at:at+sampleLen])]; rows != 0 {
			found |= f.startingAt(text[max(at-sampleLen+1, 0):], rows&^found)
		}
	}
	return found
}

// startingAt returns those of some patterns that start within the first sample of a text.
func (f *wordFinder) startingAt(text string, rows rowSet) (found rowSet) {
	for row := range rows.all() {
		pattern := f.patterns[row]
		for start := range sampleLen {
			if text[start] == pattern[0] && strings.HasPrefix(text[start:], pattern) {
				found |= 1 << row
			}
		}
	}
	return found
}

// all yields the rows, lowest first.
func (s rowSet) all() iter.Seq[int] {
	return func(yield func(row int) bool) {
		for rest := uint64(s); rest != 0 && yield(bits.TrailingZeros64(rest)); {
			rest &= rest - 1
		}
	}
}
