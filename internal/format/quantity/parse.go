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
)

// Error says why a text is refused, and what was probably meant.
type Error struct{ Message, Hint string }

func (e *Error) Error() string { return e.Message + "; " + e.Hint }

const (
	maxLength   = 64 // with maxExponent, keeps the arithmetic cheap
	maxExponent = 30

	// A bare number below leastBareBytes, or from leastOddCores up, has lost its suffix.
	leastBareBytes = 1 << 20
	leastOddCores  = 100

	prefixes = "KMGTPE"
)

// Bytes reads an amount of memory or disk space, rounded up to whole bytes.
func Bytes(s string) (int64, error) {
	number, suffix := split(s)
	n, err := parse(s, 0, "write a number and a unit, such as 512Mi or 2Gi")
	if err != nil {
		if unit := meantUnit(suffix); unit != "" && unit != suffix && isNumber(number) {
			err.Hint = fmt.Sprintf("did you mean %q?", number+unit)
		}
		return 0, err
	}
	switch {
	case n == 0:
	case suffix == "m" || suffix == "u" || suffix == "n":
		return 0, &Error{fmt.Sprintf("%q counts fractions of a byte", s), fmt.Sprintf("did you mean %q?", number+"Mi")}
	case suffix == "" && n < leastBareBytes:
		return 0, &Error{fmt.Sprintf("%q has no unit, so it counts bytes", s), fmt.Sprintf("did you mean %q or %q?", s+"Mi", s+"Gi")}
	}
	return n, nil
}

// Millis reads an amount of CPU, rounded up to whole millicores.
func Millis(s string) (int64, error) {
	number, suffix := split(s)
	hint := fmt.Sprintf("did you mean %q?", number+"m")
	n, err := parse(s, 3, "write cores or millicores, such as 0.5 or 500m")
	switch {
	case err != nil:
		return 0, err
	case n == 0:
	case suffix == "" && n >= leastOddCores*1000:
		return 0, &Error{fmt.Sprintf("%q has no unit, so it counts whole cores", s), hint}
	case suffix != "m" && meantUnit(suffix) != "":
		return 0, &Error{fmt.Sprintf("%q has a unit of memory, not of CPU", s), hint}
	}
	return n, nil
}

// Count reads a number of things, rounded up. Any unit will do.
func Count(s string) (int64, error) { return plain(s, 0) }

// Thousandths is Count in units of a thousandth.
func Thousandths(s string) (int64, error) { return plain(s, 3) }

func plain(s string, scale int) (int64, error) {
	n, err := parse(s, scale, "write a number, such as 1000 or 10k")
	if err != nil {
		return 0, err
	}
	return n, nil
}

// parse returns the value of s times 10^scale, rounded up.
func parse(s string, scale int, hint string) (int64, *Error) {
	if len(s) > maxLength {
		return 0, &Error{fmt.Sprintf("%q… is too long for a quantity", s[:maxLength]), hint}
	}
	number, suffix := split(s)
	exp2, exp10, ok := exponents(suffix)
	if !ok || !isNumber(number) {
		return 0, &Error{fmt.Sprintf("%q is not a quantity", s), hint}
	}
	integer, fraction, _ := strings.Cut(number, ".")
	n, _ := new(big.Int).SetString(integer+fraction, 10) // isNumber has checked the digits
	if n.Sign() < 0 {
		return 0, &Error{fmt.Sprintf("%q is negative", s), hint}
	}
	n.Lsh(n, exp2)
	exp10 += scale - len(fraction)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exp10, -exp10))), nil)
	if exp10 >= 0 {
		n.Mul(n, power)
	} else {
		n.Add(n, power).Sub(n, big.NewInt(1)).Quo(n, power)
	}
	if !n.IsInt64() {
		return 0, &Error{fmt.Sprintf("%q is too large", s), hint}
	}
	return n.Int64(), nil
}

func split(s string) (number, suffix string) {
	suffix = strings.TrimLeft(s, "+-.0123456789")
	return s[:len(s)-len(suffix)], suffix
}

func isNumber(s string) bool {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		s = s[1:]
	}
	digits := strings.Replace(s, ".", "", 1)
	return digits != "" && strings.Trim(digits, "0123456789") == ""
}

// exponents returns the powers of 2 and of 10 that a suffix stands for.
func exponents(suffix string) (exp2 uint, exp10 int, ok bool) {
	switch {
	case suffix == "":
		return 0, 0, true
	case len(suffix) == 1:
		i := strings.Index("num\x00kMGTPE", suffix)
		return 0, 3 * (i - 3), i >= 0 && i != 3
	case suffix[1:] == "i":
		i := strings.IndexByte(prefixes, suffix[0])
		return uint(10 * (i + 1)), 0, i >= 0
	case isExponent(suffix):
		n, _ := strconv.Atoi(suffix[1:]) // isExponent has checked it
		return 0, n, true
	}
	return 0, 0, false
}

func isExponent(suffix string) bool {
	n, err := strconv.Atoi(suffix[1:])
	return (suffix[0] == 'e' || suffix[0] == 'E') && err == nil && -maxExponent <= n && n <= maxExponent
}

// meantUnit returns the binary unit that spellings such as GB, gi and " GiB" aim at.
func meantUnit(suffix string) string {
	letter := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(suffix)), "B"), "I")
	if len(letter) != 1 || !strings.Contains(prefixes, letter) {
		return ""
	}
	return letter + "i"
}
