// Package protofield writes and reads single protobuf fields. Generated code
// for Loki's and OTLP's few messages would add megabytes to the plugin.
package protofield

import "google.golang.org/protobuf/encoding/protowire"

// AppendBytes appends a field of bytes, or a message that is already encoded.
func AppendBytes(b []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), value)
}

// AppendString appends a field of text, which must be valid UTF-8.
func AppendString(b []byte, field protowire.Number, value string) []byte {
	return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), value)
}

// AppendVarint appends an integer or an enum.
func AppendVarint(b []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), value)
}

// AppendFixed64 appends a fixed64, or the bits of a double.
func AppendFixed64(b []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(b, field, protowire.Fixed64Type), value)
}

// Valid reports whether b is a sequence of whole fields.
func Valid(b []byte) bool {
	for len(b) > 0 {
		_, _, n := protowire.ConsumeField(b)
		if n < 0 {
			return false
		}
		b = b[n:]
	}
	return true
}

// Bytes returns the content of a field of bytes, text or a message, or nil.
func Bytes(message []byte, field protowire.Number) []byte {
	value, _ := protowire.ConsumeBytes(find(message, field, protowire.BytesType))
	return value
}

// Varint returns the value of an integer field, or 0.
func Varint(message []byte, field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(find(message, field, protowire.VarintType))
	return value
}

// find returns the encoded value of a field, or nil.
func find(message []byte, field protowire.Number, wireType protowire.Type) []byte {
	for {
		number, foundType, n := protowire.ConsumeField(message)
		if n < 0 {
			return nil
		}
		if number == field && foundType == wireType {
			_, _, tagBytes := protowire.ConsumeTag(message)
			return message[tagBytes:n]
		}
		message = message[n:]
	}
}
