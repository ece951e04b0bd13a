package diag

import "fmt"

// Count spells a number of things, as "1 change" or "2 changes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
