//go:build integration && chaos

package integration

import "testing"

func TestChaosOfTwoHundredThousandEventsFromLoki(t *testing.T) { testRealSizesFromLoki(t, 100_000) }
