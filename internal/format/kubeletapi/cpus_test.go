package kubeletapi

import "testing"

func FuzzCountCPUs(f *testing.F) {
	f.Add("0-3,6,8-9")
	f.Fuzz(func(t *testing.T, set string) {
		if n, highest, err := CountCPUs(set); err == nil && set != "" && (n < 1 || n > highest+1) {
			t.Errorf("%q counts %d, up to CPU %d", set, n, highest)
		}
	})
}
