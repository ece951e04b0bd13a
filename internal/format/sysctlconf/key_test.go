package sysctlconf

import (
	"path"
	"strings"
	"testing"
)

func TestProcFile(t *testing.T) {
	for key, want := range map[string]string{
		"vm.max_map_count":                 "/proc/sys/vm/max_map_count",
		"net.ipv4.conf.eth0/100.rp_filter": "/proc/sys/net/ipv4/conf/eth0.100/rp_filter",
		"net/ipv4/conf/eth0.100/rp_filter": "/proc/sys/net/ipv4/conf/eth0.100/rp_filter",
		"/kernel/panic":                    "/proc/sys/kernel/panic",
		"":                                 "",
		"vm/../../sysrq-trigger":           "",
		"vm.//.//.sysrq-trigger":           "",
	} {
		if got, err := ProcFile(key); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", key, got, err, want)
		}
	}
}

func FuzzProcFile(f *testing.F) {
	f.Add("net.ipv4.conf.eth0/100.rp_filter")
	f.Fuzz(func(t *testing.T, key string) {
		if file, err := ProcFile(key); err == nil && !strings.HasPrefix(path.Clean(file), "/proc/sys/") {
			t.Errorf("%q leads to %s", key, file)
		}
	})
}
