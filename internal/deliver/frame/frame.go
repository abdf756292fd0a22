// Package frame is the format of the files that we append to. A kill may cut
// such a file at any byte, and a power cut may leave holes in it. Every whole
// frame can still be read.
//
// A frame is a header of 13 bytes and then a payload:
//
//	ff 4b 54 fe | done flag | payload's length | payload's CRC-32C | payload
//
// Both numbers have four bytes, little-endian. The flag is outside the
// checksum, so that it can be set in place, even on a full disk.
package frame

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
)

// HeaderSize is the size of a frame without its payload.
const HeaderSize = 13

// The offsets in a header.
const (
	doneAt     = 4
	lengthAt   = 5
	checksumAt = 9
)

// mark starts every frame. It is not valid UTF-8, so no event contains it.
var mark = []byte{0xff, 'K', 'T', 0xfe}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal fills in the header of a frame whose payload starts at HeaderSize.
func Seal(frame []byte) {
	payload := frame[HeaderSize:]
	copy(frame, mark)
	frame[doneAt] = 0
	binary.LittleEndian.PutUint32(frame[lengthAt:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(frame[checksumAt:], crc32.Checksum(payload, castagnoli))
}

// Append appends a frame with a payload.
func Append(dst, payload []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, HeaderSize)...)
	dst = append(dst, payload...)
	Seal(dst[start:])
	return dst
}

// MarkDone sets the flag of the frame at an offset of a file.
func MarkDone(file io.WriterAt, offset int64) error {
	_, err := file.WriteAt([]byte{1}, offset+doneAt)
	return err
}

// A Frame is a whole frame. Its Payload points into the data that was scanned.
type Frame struct {
	Offset  int
	Payload []byte
	Done    bool
}

// End returns the offset after the frame.
func (f Frame) End() int { return f.Offset + HeaderSize + len(f.Payload) }

// Scan returns the whole frames of data, and how many other bytes it passed
// over. A last frame that is only cut short is not counted, as a kill leaves one.
func Scan(data []byte) (frames []Frame, damaged int) {
	end := 0 // of the last whole frame
	for at := 0; at < len(data); {
		f, whole := frameAt(data, at)
		if whole {
			frames = append(frames, f)
			damaged += at - end
			end = f.End()
			at = end
			continue
		}
		next := bytes.Index(data[at+1:], mark)
		if next < 0 {
			break
		}
		at += 1 + next
	}
	if !isCutShort(data[end:]) {
		damaged += len(data) - end
	}
	return frames, damaged
}

func frameAt(data []byte, offset int) (f Frame, whole bool) {
	rest := data[offset:]
	if !bytes.HasPrefix(rest, mark) || isCutShort(rest) {
		return Frame{}, false
	}
	payload := rest[HeaderSize:][:binary.LittleEndian.Uint32(rest[lengthAt:])]
	whole = crc32.Checksum(payload, castagnoli) == binary.LittleEndian.Uint32(rest[checksumAt:])
	return Frame{Offset: offset, Payload: payload, Done: rest[doneAt] == 1}, whole
}

// isCutShort reports whether data is the start of a frame, and not all of it.
func isCutShort(data []byte) bool {
	if len(data) < HeaderSize {
		return bytes.HasPrefix(mark, data[:min(len(data), len(mark))])
	}
	return bytes.HasPrefix(data, mark) && int64(binary.LittleEndian.Uint32(data[lengthAt:])) > int64(len(data)-HeaderSize)
}
