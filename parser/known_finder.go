package parser

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// A wordFinder tells in one pass which of up to 64 patterns a text may have. It looks only at
// every fourth position: wherever a pattern stands, one of its first four bytes is at such a position.
type wordFinder [1 << finderBits]rowSet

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
	finder := new(wordFinder)
	for row, pattern := range patterns {
		for offset := range sampleLen {
			finder[hashSample(pattern[offset:offset+sampleLen])] |= 1 << row
		}
	}
	return finder
}

func hashSample(sample string) uint32 {
	const spread = 0x9e3779b1
	return binary.LittleEndian.Uint32([]byte(sample)) * spread >> (32 - finderBits)
}

// candidates returns every pattern that is in a text, and a few that are not.
func (f *wordFinder) candidates(text string) (rows rowSet) {
	for ; len(text) >= sampleLen; text = text[sampleLen:] {
		rows |= f[hashSample(text[:sampleLen])]
	}
	return rows
}

// all yields the rows, lowest first.
func (s rowSet) all() iter.Seq[int] {
	return func(yield func(row int) bool) {
		for rest := uint64(s); rest != 0 && yield(bits.TrailingZeros64(rest)); {
			rest &= rest - 1
		}
	}
}
