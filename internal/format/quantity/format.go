package quantity

import "strconv"

// FormatBytes spells n as the API server reports a Node's memory: with the largest binary unit that
// divides it, or failing that the largest decimal one.
func FormatBytes(n int64) string {
	if n == 0 || n%1024 != 0 {
		return FormatCount(n)
	}
	i := -1
	for ; n%1024 == 0; i++ {
		n /= 1024
	}
	return strconv.FormatInt(n, 10) + prefixes[i:i+1] + "i"
}

// FormatMillis spells n millicores as Kubernetes does: 2 for 2000, and 1500m.
func FormatMillis(n int64) string {
	if n%1000 != 0 {
		return strconv.FormatInt(n, 10) + "m"
	}
	return FormatCount(n / 1000)
}

// FormatCount spells n as Kubernetes does: 110, and 2k for 2000.
func FormatCount(n int64) string {
	suffix := ""
	for larger := "kMGTPE"; n != 0 && n%1000 == 0; larger = larger[1:] {
		n /= 1000
		suffix = larger[:1]
	}
	return strconv.FormatInt(n, 10) + suffix
}
