package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/input/export"
)

// readTies is given a page whose entries all have the cursor's time. If it is full, no
// start can page through them, so they are asked for in two parts: with some text, and without.
func (l *Loki) readTies(ctx context.Context, d *export.Decoder, logQL string, page lokiPage) error {
	if !page.isFull {
		return nil
	}
	const longestQuery = 4000
	text := dividingText(page.entries)
	if text == "" || len(logQL) > longestQuery {
		return fmt.Errorf("more than %d entries have the time %s and cannot be told apart; narrow --selector",
			len(page.entries), time.Unix(0, l.cursor.nanos).UTC().Format(time.RFC3339Nano))
	}
	for _, operator := range []string{" |= ", " != "} {
		part := logQL + operator + strconv.Quote(text)
		page, err := l.readPage(ctx, d, part, l.cursor.nanos+1)
		if err != nil {
			return err
		}
		if err := l.readTies(ctx, d, part, page); err != nil {
			return err
		}
	}
	return nil
}

// dividingText returns a piece of text that about half of the lines have, or "" if it finds none that only some have.
func dividingText(page []export.LokiEntry) (best string) {
	const tries = 16
	bestShare := 0
	for i := range min(tries, len(page)) {
		line, other := page[i*len(page)/min(tries, len(page))].Line, page[len(page)-1-i].Line
		differs := 0
		for differs < min(len(line), len(other)) && line[differs] == other[differs] {
			differs++
		}
		for _, before := range []int{1, 2, 8, 32} {
			text := strings.ToValidUTF8(line[max(differs-before, 0):min(differs+1, len(line))], "")
			having := 0
			for _, entry := range page {
				if strings.Contains(entry.Line, text) {
					having++
				}
			}
			if share := min(having, len(page)-having); share > bestShare {
				best, bestShare = text, share
			}
		}
	}
	return best
}
