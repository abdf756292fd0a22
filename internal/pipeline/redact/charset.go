package redact

// A charset is a set of bytes.
type charset [256]bool

const (
	digitChars  = "0123456789"
	lowerChars  = "abcdefghijklmnopqrstuvwxyz"
	letterChars = lowerChars + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	digits    = charsetOf(digitChars)
	hexDigits = charsetOf(digitChars + "abcdefABCDEF")
	letters   = charsetOf(letterChars)
	wordChars = charsetOf(letterChars + digitChars + "-_")
	hostChars = charsetOf(letterChars + digitChars + "-.")
)

func charsetOf(chars string) *charset {
	var set charset
	for i := range len(chars) {
		set[chars[i]] = true
	}
	return &set
}

// at reports whether s has a byte at an index, and that byte is in the set.
func (set *charset) at(s string, i int) bool { return i >= 0 && i < len(s) && set[s[i]] }

// span returns how many bytes at the start of s are in the set.
func (set *charset) span(s string) int {
	n := 0
	for n < len(s) && set[s[n]] {
		n++
	}
	return n
}

// spanBack returns how many bytes at the end of s are in the set.
func (set *charset) spanBack(s string) int {
	n := 0
	for n < len(s) && set[s[len(s)-1-n]] {
		n++
	}
	return n
}
