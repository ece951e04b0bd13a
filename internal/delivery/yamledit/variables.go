package yamledit

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// A variable such as ${NAME} or ${CIDRS:=[a, b]} is replaced before its document is read as YAML, so it may stand
// where its punctuation may not, as in [${NAME}]. While the parser works, characters of Unicode's
// private use area stand in for that punctuation. Lines and columns stay as they are.
const (
	punctuation  = "{}[],"
	firstStandIn = '\uE7F0'
)

func hideVariables(text []byte) []byte {
	var hidden []byte
	for {
		start := bytes.Index(text, []byte("${"))
		if start < 0 {
			if hidden == nil {
				return text
			}
			return append(hidden, text...)
		}
		length := variableLength(text[start:])
		hidden = append(hidden, text[:start+1]...)
		for _, c := range text[start+1 : start+length] {
			if i := strings.IndexByte(punctuation, c); i >= 0 {
				hidden = utf8.AppendRune(hidden, firstStandIn+rune(i))
			} else {
				hidden = append(hidden, c)
			}
		}
		text = text[start+length:]
	}
}

// variableLength measures the variable at the start of text. It is 1 if the variable is never closed.
func variableLength(text []byte) int {
	const longest = 1024
	depth := 0
	for i, c := range text[:min(len(text), longest)] {
		switch c {
		case '\n':
			return 1
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 1
}

func showVariables(text string) string {
	if !strings.Contains(text, "$"+string(firstStandIn)) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if i := int(r - firstStandIn); i >= 0 && i < len(punctuation) {
			return rune(punctuation[i])
		}
		return r
	}, text)
}
