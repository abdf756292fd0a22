package config

import (
	"errors"
	"strings"
)

// AuditKeep says which audit records become events. The zero value keeps all.
type AuditKeep struct{ Slow, Failed bool }

// All reports whether no record is dropped.
func (k AuditKeep) All() bool { return k == AuditKeep{} }

// DropsOnlyHealthy reports whether both slow and failed records are kept, and the others are not.
func (k AuditKeep) DropsOnlyHealthy() bool { return k.Slow && k.Failed }

func parseAuditKeep(value string) (keep AuditKeep, err error) {
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return r == ',' || r <= ' ' })
	if len(words) == 1 && words[0] == "all" {
		return keep, nil
	}
	bad := errors.New("want all, or a list of slow and failed")
	for _, word := range words {
		switch word {
		case "slow":
			keep.Slow = true
		case "failed":
			keep.Failed = true
		default:
			return keep, bad
		}
	}
	if keep.All() {
		return keep, bad
	}
	return keep, nil
}

// setKeepRaw also lets the bodies of audit records through, since only raw can show them.
func setKeepRaw(c *Config, value string) (err error) {
	c.KeepRaw, err = parseSwitch(value)
	c.Parser.KeepBodies = c.KeepRaw
	return err
}
