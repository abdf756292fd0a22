package bundle

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Logs groups files into logs, each the rotated files of one name with the
// oldest first. The logs keep the order of their first files.
func Logs(files []*File) [][]*File {
	var logs [][]*File
	places := make(map[string]int)
	rotations := make(map[*File]rotation)
	for _, file := range files {
		rotations[file] = rotationOf(file.Name)
		name := rotations[file].log
		place, known := places[name]
		if !known {
			place = len(logs)
			places[name] = place
			logs = append(logs, nil)
		}
		logs[place] = append(logs[place], file)
	}
	for _, log := range logs {
		slices.SortStableFunc(log, func(a, b *File) int { return rotations[a].compare(rotations[b]) })
	}
	return logs
}

// A rotation is what the name of a file says about its place in a log.
type rotation struct {
	log    string // the name under which the file was written
	date   string // of its rotation
	number int    // of rotations since
}

var (
	packedName = regexp.MustCompile(`\.(gz|zst|bz2|xz)$`)
	// The kubelet's 0.log.20261225-211400, and logrotate's api.log-20261225.
	datedAtEnd = regexp.MustCompile(`^(.+\.[a-z]+|.*/[a-z]+)[.-](20\d\d-?\d\d-?\d\d[\dT.-]*)$`)
	// The API server's own audit-2026-12-25T21-10-03.123.log.
	datedInside = regexp.MustCompile(`^(.+)-(20\d\d-\d\d-\d\dT[\d.-]+)(\.[a-z]+)$`)
	// api.log.2, or syslog.2. An address such as 10.0.0.2 is none.
	numbered = regexp.MustCompile(`^(.*[a-z])\.(\d{1,4})$`)
	// must-gather keeps the rotated files of current.log in a folder beside it.
	gathered = regexp.MustCompile(`/logs/rotated/\d+\.log$`)
)

func rotationOf(name string) rotation {
	r := rotation{log: packedName.ReplaceAllString(path.Clean(name), "")}
	if found := datedAtEnd.FindStringSubmatch(r.log); found != nil {
		r.log = found[1]
		r.date = found[2]
	} else if found := datedInside.FindStringSubmatch(r.log); found != nil {
		r.log = found[1] + found[3]
		r.date = found[2]
	} else if found := numbered.FindStringSubmatch(r.log); found != nil {
		count, _ := strconv.Atoi(found[2]) // they are digits
		r.log = found[1]
		r.number = count + 1
	}
	r.log = gathered.ReplaceAllString(r.log, "/logs/current.log")
	return r
}

func (r rotation) compare(other rotation) int {
	const afterEveryDate = "now"
	return cmp.Or(other.number-r.number, strings.Compare(cmp.Or(r.date, afterEveryDate), cmp.Or(other.date, afterEveryDate)))
}
