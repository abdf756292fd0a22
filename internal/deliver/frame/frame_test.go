package frame

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func threeFrames() []byte {
	return Append(Append(Append(nil, []byte("one")), []byte("two")), []byte("six"))
}

const frameSize = HeaderSize + 3

func payloads(frames []Frame) string {
	var all []byte
	for _, f := range frames {
		all = append(all, f.Payload...)
	}
	return string(all)
}

func TestAFileCutAtAnyByteKeepsItsWholeFrames(t *testing.T) {
	data := threeFrames()
	for size := range len(data) + 1 {
		frames, damaged := Scan(data[:size])
		testlog.Expect(t, "payloads", payloads(frames), "onetwosix"[:size/frameSize*3])
		testlog.Expect(t, "damaged bytes", damaged, 0)
	}
}

func TestDamageCostsOneFrame(t *testing.T) {
	for at := frameSize; at < 2*frameSize; at++ {
		if at == frameSize+doneAt {
			continue
		}
		data := threeFrames()
		data[at] ^= 0x40
		frames, damaged := Scan(data)
		testlog.Expect(t, "payloads", payloads(frames), "onesix")
		testlog.Expect(t, "damaged bytes", damaged, frameSize)
	}
	_, damaged := Scan(append(threeFrames(), make([]byte, 100)...))
	testlog.Expect(t, "a hole at the end", damaged, 100)
}

func TestMarkDone(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "frames"))
	testlog.Must(t, err)
	_, err = file.Write(threeFrames())
	testlog.Must(t, err)
	testlog.Must(t, MarkDone(file, frameSize))
	testlog.Must(t, file.Close())
	frames, _ := Scan([]byte(testlog.ReadFile(t, file.Name())))
	testlog.Expect(t, "flags", [3]bool{frames[0].Done, frames[1].Done, frames[2].Done}, [3]bool{false, true, false})
}

func FuzzScan(f *testing.F) {
	f.Add(threeFrames())
	f.Add(threeFrames()[5:40])
	f.Fuzz(func(t *testing.T, data []byte) {
		frames, damaged := Scan(data)
		covered := damaged
		for _, f := range frames {
			covered += f.End() - f.Offset
			if !bytes.Equal(data[f.Offset+lengthAt:f.End()], Append(nil, f.Payload)[lengthAt:]) {
				t.Errorf("no frame has the bytes at %d", f.Offset)
			}
		}
		if covered > len(data) {
			t.Errorf("%d of %d bytes are accounted for", covered, len(data))
		}
	})
}
