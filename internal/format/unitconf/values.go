package unitconf

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Timespan reads a time such as 300 or "1h 30min" as seconds. It knows the units from microseconds to weeks.
func Timespan(text string) (seconds float64, ok bool) {
	if text == "infinity" {
		return math.Inf(1), true
	}
	for text != "" {
		afterNumber := strings.TrimLeft(text, "0123456789.")
		number, err := strconv.ParseFloat(text[:len(text)-len(afterNumber)], 64)
		afterNumber = strings.TrimSpace(afterNumber)
		rest := strings.TrimLeftFunc(afterNumber, unicode.IsLetter)
		unit := timeUnit(afterNumber[:len(afterNumber)-len(rest)])
		if ok = err == nil && unit != 0; !ok {
			break
		}
		seconds += number * unit.Seconds()
		text = strings.TrimSpace(rest)
	}
	return seconds, ok
}

func timeUnit(name string) time.Duration {
	switch name {
	case "us", "usec":
		return time.Microsecond
	case "ms", "msec":
		return time.Millisecond
	case "", "s", "sec", "second", "seconds":
		return time.Second
	case "m", "min", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

// IsTrue reads a boolean.
func IsTrue(text string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(text))
}
