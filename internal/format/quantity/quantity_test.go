package quantity

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		parse      func(string) (int64, error)
		text, want string
	}{
		{Bytes, "512m", `did you mean "512Mi"?`},
		{Bytes, "2GB", `did you mean "2Gi"?`},
		{Bytes, "2gi", `did you mean "2Gi"?`},
		{Bytes, "2 GiB", `did you mean "2Gi"?`},
		{Bytes, "64K", `did you mean "64Ki"?`},
		{Bytes, "512", `did you mean "512Mi" or "512Gi"?`},
		{Bytes, "-1Gi", "negative"},
		{Bytes, "8Ei", "too large"},
		{Bytes, "1e999999999", "not a quantity"},
		{Bytes, "", "not a quantity"},
		{Bytes, "Gi", "not a quantity"},
		{Bytes, "1.2.3Gi", "not a quantity"},
		{Bytes, strings.Repeat("9", 1000), "too long"},
		{Millis, "250", `did you mean "250m"?`},
		{Millis, "250Mi", `did you mean "250m"?`},
		{Millis, "250M", `did you mean "250m"?`},
		{Millis, "2 cores", "not a quantity"},
		{Count, "many", "not a quantity"},
	} {
		if _, err := c.parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20q: got %v, want %q", c.text, err, c.want)
		}
	}
}

// agree checks that whatever we accept has the same value in Kubernetes.
func agree(t *testing.T, s string) {
	t.Helper()
	for _, c := range []struct {
		parse func(string) (int64, error)
		scale resource.Scale
	}{{Bytes, 0}, {Count, 0}, {Millis, resource.Milli}, {Thousandths, resource.Milli}} {
		got, err := c.parse(s)
		if err != nil {
			continue
		}
		want, err := resource.ParseQuantity(s)
		if err != nil {
			t.Fatalf("we accept %q, and Kubernetes says: %v", s, err)
		}
		want.ToDec().RoundUp(c.scale)
		if want.Cmp(*resource.NewScaledQuantity(got, c.scale)) != 0 {
			t.Fatalf("%q at scale %d: got %d, want %s", s, c.scale, got, &want)
		}
	}
}

func TestParsingAgreesWithKubernetes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	suffixes := []string{"", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "E-2", "e+6"}
	for range 5000 {
		s := fmt.Sprint(rng.IntN(5000))
		if rng.IntN(2) == 0 {
			s += fmt.Sprintf(".%03d", rng.IntN(100_000))
		}
		s += suffixes[rng.IntN(len(suffixes))]
		if _, err := Thousandths(s); err != nil {
			t.Fatal(err)
		}
		agree(t, s)
	}
}

// A Node's quantities are spelled by the kubelet, then read and spelled again by the API server.
func TestFormattingAgreesWithKubernetes(t *testing.T) {
	reported := func(q *resource.Quantity) string {
		stored := resource.MustParse(q.String())
		return stored.String()
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		n := rng.Int64N(5000) * []int64{1, 1000, 1e6, 1e9, 1 << 10, 1 << 20, 1 << 40}[rng.IntN(7)]
		for _, c := range [][2]string{
			{FormatBytes(n), reported(resource.NewQuantity(n, resource.BinarySI))},
			{FormatMillis(n), reported(resource.NewMilliQuantity(n, resource.DecimalSI))},
			{FormatCount(n), reported(resource.NewQuantity(n, resource.DecimalSI))},
		} {
			if c[0] != c[1] {
				t.Fatalf("%d: got %s, want %s", n, c[0], c[1])
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{"0", "+1Gi", "-0", ".5", "5.", "0.1Ki", "250m", "1e3", "1E", "7Ei", "9223372036854775807", "2 GB"} {
		f.Add(s)
	}
	f.Fuzz(agree)
}
