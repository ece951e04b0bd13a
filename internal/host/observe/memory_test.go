package observe

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

func TestMemorySettings(t *testing.T) {
	type files = map[string]string
	swap := strings.Repeat("\x00", 4096)
	for _, c := range []struct {
		key, want string
		files     files
	}{
		{desired.TransparentHugePages, "madvise", files{"/sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never\n"}},
		{desired.PoolKey(1 << 30), "3", files{"/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages": "3\n"}},
		{desired.SwapSize, "0", files{"/proc/swaps": "/dev/sdb1 partition 4 0 -2\n"}},
		{desired.SwapSize, "0, off", files{desired.SwapFile: ""}},
		{desired.SwapSize, "4Ki, off", files{desired.SwapFile: swap, "/proc/swaps": desired.SwapFile + "2 file 4 0 -2\n"}},
		{desired.SwapSize, "4Ki", files{desired.SwapFile: swap, "/proc/swaps": "Filename\tType\tSize\tUsed\tPriority\n" + desired.SwapFile + "  file\t\t4\t\t0\t\t-2\n"}},
	} {
		if got, err := observer(t, c.files).Sysctl(c.key); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.key, got, err, c.want)
		}
	}
	if _, err := observer(t, nil).Sysctl(desired.PoolKey(1 << 30)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a size that the kernel lacks: %v", err)
	}
}
