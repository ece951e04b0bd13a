package cri

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("the runtime's answer is malformed")

// Protobuf's wire types, which fill the low bits of a field's tag.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
	wireBits    = 3
)

// field is one field of a message. Strings and nested messages are in bytes.
type field struct {
	number, varint uint64
	bytes          []byte
}

type message []field

func (m message) all(number uint64) []field {
	var fields []field
	for _, f := range m {
		if f.number == number {
			fields = append(fields, f)
		}
	}
	return fields
}

// last returns a field that is not repeated. One that is absent has its zero value.
func (m message) last(number uint64) field {
	if fields := m.all(number); len(fields) > 0 {
		return fields[len(fields)-1]
	}
	return field{}
}

func decode(data []byte) (message, error) {
	var m message
	for len(data) > 0 {
		tag, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, errMalformed
		}
		f, rest, ok := decodeValue(tag, data[n:])
		if !ok {
			return nil, errMalformed
		}
		m, data = append(m, f), rest
	}
	return m, nil
}

func decodeValue(tag uint64, data []byte) (f field, rest []byte, ok bool) {
	f.number = tag >> wireBits
	var size uint64
	switch wire := tag & (1<<wireBits - 1); wire {
	case wireFixed64:
		size = 8
	case wireFixed32:
		size = 4
	case wireVarint, wireBytes:
		value, n := binary.Uvarint(data)
		if n <= 0 {
			return field{}, nil, false
		}
		if data = data[n:]; wire == wireVarint {
			f.varint = value
		} else {
			size = value
		}
	default:
		return field{}, nil, false
	}
	if size > uint64(len(data)) {
		return field{}, nil, false
	}
	f.bytes = data[:size]
	return f, data[size:], true
}

// encodeField returns a message whose only field is a string or another message.
func encodeField(number uint64, value []byte) []byte {
	out := binary.AppendUvarint(nil, number<<wireBits|wireBytes)
	return append(binary.AppendUvarint(out, uint64(len(value))), value...)
}
