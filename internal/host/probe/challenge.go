package probe

import (
	"slices"
	"strings"
)

// challenge is one WWW-Authenticate header, with its scheme and its parameters' names in lower case.
type challenge struct {
	scheme string
	params map[string]string
}

// parseChallenges reads one challenge from each header, and puts Bearer first, both as containerd does.
func parseChallenges(headers []string) []challenge {
	var challenges []challenge
	for _, header := range headers {
		scheme, rest, _ := strings.Cut(strings.TrimSpace(header), " ")
		c := challenge{scheme: strings.ToLower(scheme), params: parseParams(rest)}
		if c.scheme == "bearer" && (len(challenges) == 0 || challenges[0].scheme != "bearer") {
			challenges = slices.Insert(challenges, 0, c)
		} else {
			challenges = append(challenges, c)
		}
	}
	return challenges
}

// parseParams reads NAME=VALUE and NAME="VALUE", separated by commas, as far as they make sense.
func parseParams(s string) map[string]string {
	params := map[string]string{}
	for {
		name, rest, ok := strings.Cut(strings.TrimLeft(s, ", \t"), "=")
		if !ok {
			return params
		}
		var value string
		if quoted, ok := strings.CutPrefix(strings.TrimLeft(rest, " \t"), `"`); ok {
			value, s = unquote(quoted)
		} else {
			value, s, _ = strings.Cut(rest, ",")
			value = strings.TrimSpace(value)
		}
		params[strings.ToLower(strings.TrimSpace(name))] = value
	}
}

// unquote reads up to the closing quote.
func unquote(s string) (value, rest string) {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '"' {
			return b.String(), s[i+1:]
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return "", ""
}
