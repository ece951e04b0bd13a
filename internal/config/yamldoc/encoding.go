package yamldoc

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// UTF8 returns text without its byte order mark, decoded from UTF-16 or UTF-32 if that is what it is.
// Anything else, broken UTF-16 included, comes back as it was.
func UTF8(data []byte) []byte {
	if e := encodingOf(data); e != nil {
		// The decoder replaces what is broken without an error, so only encoding it again can tell.
		text, _ := e.NewDecoder().Bytes(data)
		if again, _ := e.NewEncoder().Bytes(text); bytes.Equal(again, data) {
			data = text
		}
	}
	return bytes.TrimLeft(data, "\ufeff")
}

// encodingOf follows section 5.2 of the YAML specification: without a byte order mark, the zero bytes of a first
// ASCII character tell the encoding. It returns nil for UTF-8.
func encodingOf(data []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case len(data) < 2:
	case starts("\xff\xfe\x00\x00"), data[0] != 0 && bytes.HasPrefix(data[1:], []byte{0, 0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// normalize returns UTF-8 with LF line ends, or names the first byte that cannot be text.
func normalize(name string, data []byte) ([]byte, *diag.Problem) {
	// DOS tools end a file with Ctrl-Z.
	text := bytes.TrimSuffix(UTF8(data), []byte{0x1a})
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			return nil, new(positionAt(name, text, i).problem(
				"save the file as UTF-8; it may be in Windows-1252 or Latin-1, or cut short",
				"the text is neither valid UTF-8 nor UTF-16"))
		case r < ' ' && r != '\n' && r != '\t':
			return nil, new(positionAt(name, text, i).problem(
				"remove it, or check that this is a text file",
				fmt.Sprintf("the control character %U is not allowed", r)))
		}
		i += size
	}
	return text, nil
}

func positionAt(name string, text []byte, offset int) Position {
	return Position{name, 1, 1}.after(text[:offset])
}

// after returns where text that starts at pos ends.
func (pos Position) after(text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		pos.Line += bytes.Count(text, []byte("\n"))
		pos.Column = 1
		text = text[last+1:]
	}
	pos.Column += utf8.RuneCount(text)
	return pos
}
