package cri

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("the runtime's answer is malformed")

// field is one field of a message. Strings and nested messages are in bytes.
type field struct {
	varint uint64
	bytes  []byte
}

type message map[protowire.Number][]field

// last returns a field that is not repeated. One that is absent has its zero value.
func (m message) last(number protowire.Number) field {
	if fields := m[number]; len(fields) > 0 {
		return fields[len(fields)-1]
	}
	return field{}
}

func decode(data []byte) (message, error) {
	m := message{}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, errMalformed
		}
		var f field
		switch value := data[protowire.SizeTag(number):size]; kind {
		case protowire.VarintType:
			f.varint, _ = protowire.ConsumeVarint(value)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(value)
		}
		m[number] = append(m[number], f)
		data = data[size:]
	}
	return m, nil
}

// encodeField returns a message whose only field is a string or another message.
func encodeField(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}
