package yamldoc

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Describe names the kind of a value without quoting it.
func (n *Node) Describe() string {
	return [...]string{
		Blank: "nothing", Null: "nothing", Invalid: "an invalid value",
		String: "text", Number: "a number", Bool: "a boolean", List: "a list", Map: "a map",
	}[n.Kind]
}

// Boolean reads a scalar as true or false, in the spellings of YAML 1.1 too.
func (n *Node) Boolean() (value, ok bool) {
	if n.IsScalar() {
		switch strings.ToLower(n.Text) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
	}
	return false, false
}

var errLeadingZero = errors.New("leading zero")

// parseInteger refuses 010, which is eight in YAML 1.1 and ten in YAML 1.2.
func parseInteger(text string) (int64, error) {
	if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && strings.Trim(digits, "0123456789_") == "" {
		return 0, errLeadingZero
	}
	i, err := strconv.ParseInt(text, 0, 64)
	if !errors.Is(err, strconv.ErrSyntax) {
		return i, err
	}
	// Some JSON encoders write 110.0 or 1e+06. But 1.000 may be someone's thousand.
	_, fraction, _ := strings.Cut(text, ".")
	if f, ferr := strconv.ParseFloat(text, 64); ferr == nil && fraction != "000" && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f), nil
	}
	return 0, err
}
