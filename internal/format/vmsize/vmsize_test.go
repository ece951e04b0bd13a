package vmsize

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, want := range map[string]Size{
		"Standard_D4s_v5":          {"Standard_D4s_v5", 4, 16 << 30, "amd64", 0},
		"d4s_V5":                   {"Standard_D4s_v5", 4, 16 << 30, "amd64", 0},
		"Standard_DS3_v2":          {"Standard_DS3_v2", 4, 14 << 30, "amd64", 0},
		"Standard_E96-24ds_v5":     {"Standard_E96-24ds_v5", 24, 672 << 30, "amd64", 0},
		"standard_nc48ads_a100_v4": {"Standard_NC48ads_A100_v4", 48, 440 << 30, "amd64", 2},
	} {
		if got, err := Parse(name); got != want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "4", "${SIZE}", "Standard_D6s_v5", "Standard_D04s_v5", "Standard_D4s_v9", "Standard_D4-2s_v5", "Standard_E8-3s_v5", "Standard_M8ms"} {
		if got, err := Parse(name); err == nil {
			t.Errorf("%q is taken for %+v", name, got)
		}
	}
}

func TestLeastMemTotal(t *testing.T) {
	if got := (Size{MemoryBytes: 16 << 30}).LeastMemTotal(); got != 15928<<20 {
		t.Errorf("got %d MiB", got>>20)
	}
}

// TestAgainstAzuresList needs a table of name, vCPUs, MiB, GPUs and architecture, such as the cluster autoscaler has.
func TestAgainstAzuresList(t *testing.T) {
	table, err := os.ReadFile(cmp.Or(os.Getenv("NODEAGENT_SHARED"), "../../../../shared") + "/azure-sizes.tsv")
	if err != nil {
		t.Skip(err)
	}
	listed := map[string]bool{}
	right := 0
	for line := range strings.Lines(string(table)) {
		want := strings.Fields(line)
		if !strings.HasPrefix(line, "Standard_") {
			continue
		}
		listed[want[0]] = true
		size, err := Parse(want[0])
		if err != nil {
			continue
		}
		right++
		if amd := strings.Contains(size.Name, "MI300X") || strings.HasSuffix(size.Name, "as_v4"); amd {
			want[3] = "0"
		}
		got := []string{size.Name, strconv.Itoa(size.CPUs), fmt.Sprint(size.MemoryBytes >> 20), strconv.Itoa(size.NvidiaGPUs), size.Arch}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	t.Logf("%d of %d sizes are known", right, len(listed))
	if right < len(listed)/2 {
		t.Error("most sizes are refused")
	}
	for _, s := range known() {
		for features := range strings.SplitSeq(s.features, ",") {
			for _, n := range s.numbers {
				for _, usable := range []string{"", fmt.Sprint(-s.size(n).CPUs / 2), fmt.Sprint(-s.size(n).CPUs / 4)} {
					if size, err := Parse(fmt.Sprint(s.family, n, usable, features, s.suffix)); err == nil && !listed[size.Name] {
						t.Errorf("Azure has no %s", size.Name)
					}
				}
			}
		}
	}
}
