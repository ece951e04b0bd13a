// Package quantity reads and writes Kubernetes quantities. It is ours because apimachinery's resource package
// would link its serializers into the binary, and caps a huge amount where a user needs an error.
//
// Whatever it accepts has the same value in Kubernetes. It refuses negative amounts, amounts beyond
// int64, and valid amounts that almost surely have the wrong unit.
package quantity

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

const (
	maxLength   = 64 // with maxExponent, keeps the arithmetic cheap
	maxExponent = 30

	// A bare number below leastBareBytes, or from leastOddCores up, has lost its suffix.
	leastBareBytes = 1 << 20
	leastOddCores  = 100

	prefixes = "KMGTPE"
)

// units gives each suffix's factor, as big.Rat reads it.
var units = map[string]string{
	"": "1", "n": "1e-9", "u": "1e-6", "m": "1e-3",
	"k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12", "P": "1e15", "E": "1e18",
	"Ki": "1p10", "Mi": "1p20", "Gi": "1p30", "Ti": "1p40", "Pi": "1p50", "Ei": "1p60",
}

// Report records an error of this package, each of which ends in a hint.
func Report(err error, at diag.Report) {
	text := err.Error()
	i := strings.LastIndex(text, "; ")
	at.Errorf("%s", text[:i]).Hintf("%s", text[i+len("; "):])
}

// Bytes reads an amount of memory or disk space, rounded up to whole bytes.
func Bytes(s string) (int64, error) {
	number, suffix := split(s)
	hint := "write a number and a unit, such as 512Mi or 2Gi"
	if unit := meantUnit(suffix); unit != "" && unit != suffix && isNumber(number) {
		hint = fmt.Sprintf("did you mean %q?", number+unit)
	}
	n, err := parse(s, 1, hint)
	switch {
	case n == 0:
	case suffix == "m" || suffix == "u" || suffix == "n":
		return 0, fmt.Errorf("%q counts fractions of a byte; did you mean %q?", s, number+"Mi")
	case suffix == "" && n < leastBareBytes:
		return 0, fmt.Errorf("%q has no unit, so it counts bytes; did you mean %q or %q?", s, s+"Mi", s+"Gi")
	}
	return n, err
}

// Millis reads an amount of CPU, rounded up to whole millicores.
func Millis(s string) (int64, error) {
	number, suffix := split(s)
	n, err := parse(s, 1000, "write cores or millicores, such as 0.5 or 500m")
	switch {
	case n == 0:
	case suffix == "" && n >= leastOddCores*1000:
		return 0, fmt.Errorf("%q has no unit, so it counts whole cores; did you mean %q?", s, number+"m")
	case suffix != "m" && meantUnit(suffix) != "":
		return 0, fmt.Errorf("%q has a unit of memory, not of CPU; did you mean %q?", s, number+"m")
	}
	return n, err
}

const countHint = "write a number, such as 1000 or 10k"

// Count reads a number of things, rounded up. Any unit will do.
func Count(s string) (int64, error) { return parse(s, 1, countHint) }

// Thousandths is Count in units of a thousandth.
func Thousandths(s string) (int64, error) { return parse(s, 1000, countHint) }

// BasisPoints reads a percentage with up to two decimals, with or without its sign, as hundredths of a percent.
func BasisPoints(s string) (points int, ok bool) {
	integer, fraction, _ := strings.Cut(strings.TrimSuffix(s, "%"), ".")
	n, err := strconv.ParseUint(integer+(fraction + "00")[:2], 10, 31)
	return int(n), err == nil && integer+fraction != "" && len(fraction) <= 2
}

// parse returns the value of s times scale, rounded up.
func parse(s string, scale int64, hint string) (int64, error) {
	if len(s) > maxLength {
		return 0, fmt.Errorf("%q… is too long for a quantity; %s", s[:maxLength], hint)
	}
	number, suffix := split(s)
	factor, ok := factorOf(suffix)
	if !ok || !isNumber(number) {
		return 0, fmt.Errorf("%q is not a quantity; %s", s, hint)
	}
	value, _ := new(big.Rat).SetString(number) // isNumber has checked it
	if value.Sign() < 0 {
		return 0, fmt.Errorf("%q is negative; %s", s, hint)
	}
	value.Mul(value, factor).Mul(value, big.NewRat(scale, 1))
	n := new(big.Int).Quo(value.Num(), value.Denom())
	if !value.IsInt() {
		n.Add(n, big.NewInt(1))
	}
	if !n.IsInt64() {
		return 0, fmt.Errorf("%q is too large; %s", s, hint)
	}
	return n.Int64(), nil
}

func split(s string) (number, suffix string) {
	suffix = strings.TrimLeft(s, "+-.0123456789")
	return s[:len(s)-len(suffix)], suffix
}

func isNumber(s string) bool {
	_, err := strconv.ParseFloat(s, 64) // split has left only signs, dots and digits
	return err == nil
}

// factorOf reads a unit, or an exponent such as e3.
func factorOf(suffix string) (*big.Rat, bool) {
	if factor, ok := units[suffix]; ok {
		return new(big.Rat).SetString(factor)
	}
	n, err := strconv.Atoi(suffix[1:])
	if !strings.EqualFold(suffix[:1], "e") || err != nil || n < -maxExponent || n > maxExponent {
		return nil, false
	}
	return new(big.Rat).SetString("1" + suffix)
}

// meantUnit returns the binary unit that spellings such as GB, gi and " GiB" aim at.
func meantUnit(suffix string) string {
	letter := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(suffix)), "B"), "I")
	if len(letter) != 1 || !strings.Contains(prefixes, letter) {
		return ""
	}
	return letter + "i"
}
