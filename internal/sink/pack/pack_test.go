package pack

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestBlocksOfAnySizeDecodeAloneAndJoined(t *testing.T) {
	var blocks [][]byte
	var whole string
	for _, size := range []int{0, 1, partBytes, partBytes + 1, 5 * partBytes} {
		text := strings.Repeat(fmt.Sprint("size ", size, "\n"), size)[:size]
		block := AppendBlock(nil, []byte(text))
		decoded, err := snappy.DecodeStrict(nil, block)
		testlog.Must(t, err)
		testlog.Expect(t, fmt.Sprint("a block of ", size), string(decoded), text)
		blocks = append(blocks, block)
		whole += text
	}
	decoded, err := snappy.DecodeStrict(nil, AppendJoined(nil, blocks...))
	testlog.Must(t, err)
	testlog.Expect(t, "all joined", string(decoded), whole)
}
