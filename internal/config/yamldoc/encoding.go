package yamldoc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// UTF8 returns text without its byte order mark, decoded from UTF-16 or UTF-32 if that is what it is.
// Anything else, broken UTF-16 included, comes back as it was.
func UTF8(data []byte) []byte {
	const bom = "\ufeff"
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	// Without a mark, the zero bytes of a first ASCII character tell the encoding.
	switch {
	case len(data) < 2:
	case starts("\xff\xfe\x00\x00"), data[0] != 0 && bytes.HasPrefix(data[1:], []byte{0, 0, 0}):
		data = fromUTF32(data, binary.LittleEndian)
	case starts("\x00\x00"):
		data = fromUTF32(data, binary.BigEndian)
	case starts("\xff\xfe"), data[1] == 0:
		data = fromUTF16(data, binary.LittleEndian)
	case starts("\xfe\xff"), data[0] == 0:
		data = fromUTF16(data, binary.BigEndian)
	}
	for starts(bom) {
		data = data[len(bom):]
	}
	return data
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	if len(data)%2 != 0 {
		return data
	}
	text := make([]byte, 0, len(data)/2)
	for i := 0; i < len(data); i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			if i += 2; i == len(data) {
				return data
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[i:]))); r == utf8.RuneError {
				return data
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}

func fromUTF32(data []byte, order binary.ByteOrder) []byte {
	if len(data)%4 != 0 {
		return data
	}
	text := make([]byte, 0, len(data)/4)
	for i := 0; i < len(data); i += 4 {
		r := rune(order.Uint32(data[i:]))
		if !utf8.ValidRune(r) {
			return data
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}

// normalize returns UTF-8 with LF line ends, or names the first byte that cannot be text.
func normalize(name string, data []byte) ([]byte, *diag.Problem) {
	// DOS tools end a file with Ctrl-Z.
	text := bytes.TrimSuffix(UTF8(data), []byte{0x1a})
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[i:])
		}
		switch {
		case r == utf8.RuneError && size == 1:
			return nil, new(positionAt(name, text, i).errorf(
				"save the file as UTF-8; it may be in Windows-1252 or Latin-1, or cut short",
				"the text is neither valid UTF-8 nor UTF-16"))
		case r < ' ' && r != '\n' && r != '\t':
			return nil, new(positionAt(name, text, i).errorf(
				"remove it, or check that this is a text file",
				fmt.Sprintf("the control character %U is not allowed", r)))
		}
		i += size
	}
	return text, nil
}

func positionAt(name string, text []byte, offset int) Position {
	before := text[:offset]
	return Position{
		File:   name,
		Line:   1 + bytes.Count(before, []byte("\n")),
		Column: 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
	}
}
