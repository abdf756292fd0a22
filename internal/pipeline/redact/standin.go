package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"
)

// A sort is a sort of value. It is also how the stand-ins of such values start.
type sort string

const (
	user       sort = "user-"
	address    sort = "ip-"
	secretName sort = "secret-"
	name       sort = "name-"
)

// standInDigits make a collision among 100,000 values of one sort less likely than one in 50,000.
const standInDigits = 12

// A value is something to hide, without any escapes.
type value struct {
	sort sort
	text string
}

// standIns derives stand-ins. Stores group by them, so the way it does must not change between releases.
type standIns struct {
	mac   hash.Hash
	known map[value]string
}

func newStandIns(key string) standIns {
	return standIns{hmac.New(sha256.New, []byte(key)), make(map[value]string)}
}

func (s standIns) of(v value) string {
	const mostKnown, longestKnown = 4096, 256
	if standIn, ok := s.known[v]; ok {
		return standIn
	}
	s.mac.Reset()
	s.mac.Write([]byte(string(v.sort) + v.text))
	standIn := string(v.sort) + hex.EncodeToString(s.mac.Sum(nil)[:standInDigits/2])
	if len(s.known) == mostKnown {
		clear(s.known)
	}
	if len(v.text) <= longestKnown {
		s.known[value{v.sort, strings.Clone(v.text)}] = standIn
	}
	return standIn
}

// isStandIn reports whether text is a stand-in of any sort.
func isStandIn(text string) bool {
	for _, prefix := range []sort{user, address, secretName, name} {
		if digits, ok := strings.CutPrefix(text, string(prefix)); ok {
			return len(digits) == standInDigits && hexDigits.span(digits) == standInDigits
		}
	}
	return false
}
