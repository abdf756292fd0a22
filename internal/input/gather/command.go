package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// ownError matches the lines in which kubectl says why it fails.
var ownError = regexp.MustCompile(`^([IWEF]\d{4} |[Ee]rror|Unable to connect|The connection to)`)

// run runs a program, and gives its last words as its error. Its other messages are
// passed on at once, since a plugin of kubectl may be asking the user to sign in.
func (l *Logs) run(ctx context.Context, out io.Writer, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, l.opts.Timeout)
	defer cancel()
	var lastWords string
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout = out
	cmd.Stderr = writerFunc(func(p []byte) (int, error) {
		for line := range strings.Lines(string(p)) {
			if line = strings.TrimSpace(line); line != "" && !ownError.MatchString(line) {
				l.say("%s: %.400s", program, line)
			}
			lastWords = cmp.Or(line, lastWords)
		}
		return len(p), nil
	})
	cmd.WaitDelay = time.Second // a plugin may outlive kubectl, and hold its output open
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s timed out after %v; if it is only slow, raise --timeout", program, l.opts.Timeout)
	case ctx.Err() != nil:
		return errors.New("it was stopped before the end")
	case lastWords != "":
		return fmt.Errorf("%s says: %.400s", program, lastWords)
	default:
		return fmt.Errorf("%s: %w", program, err)
	}
}
