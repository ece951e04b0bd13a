package gather

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// files maps a path to its content, to "-> TARGET" for a link, or to "|" for a pipe.
type files map[string]string

func (fs files) tree(t *testing.T) tree.Root {
	t.Helper()
	root := tree.New(t.TempDir())
	fs.write(t, root)
	return root
}

func (fs files) write(t *testing.T, root tree.Root) {
	t.Helper()
	for name, content := range fs {
		host := root.Host(name)
		err := os.MkdirAll(filepath.Dir(host), 0o755)
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case err != nil:
		case isLink:
			err = os.Symlink(target, host)
		case content == "|":
			err = syscall.Mkfifo(host, 0o644)
		default:
			err = os.WriteFile(host, []byte(content), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

const (
	meminfo = "MemTotal:       16370000 kB\nMemAvailable:   15000000 kB\n"
	memory  = 16370000 << 10
	cpuinfo = "processor\t: 0\ncore id\t: 0\ncpu cores\t: 1\n\nprocessor\t: 1\ncore id\t: 0\ncpu cores\t: 1\n\n"
	cpuDir  = "/sys/devices/system/cpu/"
)

var sized = Stated{CPUs: 4, MemoryBytes: 8 << 30}

func TestCapacity(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("gopsutil reads /proc on Linux only")
	}
	t.Setenv("HOST_PROC", t.TempDir())
	type capacity struct{ CPUs, Memory, Huge int64 }
	tests := []struct {
		name   string
		files  files
		stated Stated
		want   capacity
		err    string
	}{
		{name: "threads of one core count singly", files: files{"/proc/meminfo": meminfo, "/proc/cpuinfo": cpuinfo}, want: capacity{2, memory, 0}},
		{name: "offline CPUs", files: files{"/proc/meminfo": meminfo, "/proc/cpuinfo": cpuinfo, onlineCPUs: "0-3,6,8-9\n"}, want: capacity{7, memory, 0}},
		{name: "topology without the list", want: capacity{3, memory, 0}, files: files{
			"/proc/meminfo": meminfo, cpuDir + "cpu0/topology/core_id": "0", cpuDir + "cpu1/online": "1\n",
			cpuDir + "cpu2/online": "0\n", cpuDir + "cpu10/online": "1\n", cpuDir + "cpufreq/boost": "1",
		}},
		{name: "arm64", want: capacity{3, memory, 0}, files: files{
			"/proc/meminfo": meminfo,
			"/proc/cpuinfo": "Processor\t: AArch64 Processor rev 1\n" + "processor\t: 0\nBogoMIPS\t: 50.00\nCPU part\t: 0xd0c\n\nprocessor\t: 1\n\nprocessor\t: 2\n",
		}},
		{name: "huge pages of two sizes", want: capacity{1, memory, 2<<30 + 20<<20}, files: files{
			"/proc/meminfo": meminfo + "HugePages_Total: 10\nHugepagesize: 2048 kB\n", onlineCPUs: "0\n",
			hugePagesDir + "/hugepages-2048kB/nr_hugepages": "10\n", hugePagesDir + "/hugepages-1048576kB/nr_hugepages": "2\n",
		}},
		{name: "huge pages without /sys", want: capacity{2, memory, 20 << 20}, files: files{
			"/proc/meminfo": meminfo + "HugePages_Total: 10\nHugepagesize: 2048 kB\n", "/proc/cpuinfo": cpuinfo,
		}},
		{name: "a linked /proc stays in the tree", files: files{"/proc": "-> /saved", "/saved/meminfo": meminfo, "/saved/cpuinfo": cpuinfo}, want: capacity{2, memory, 0}},
		{name: "stated facts are not read", files: files{"/proc/meminfo": "|", onlineCPUs: "x"}, stated: sized, want: capacity{4, 8 << 30, 0}},
		{name: "stated CPUs alone", files: files{"/proc/meminfo": meminfo}, stated: Stated{CPUs: 9}, want: capacity{9, memory, 0}},

		{name: "no cpuinfo", files: files{"/proc/meminfo": meminfo}, err: "open /proc/cpuinfo: no such file"},
		{name: "empty cpuinfo", files: files{"/proc/meminfo": meminfo, "/proc/cpuinfo": ""}, err: "lists no processor"},
		{name: "damaged list", files: files{"/proc/meminfo": meminfo, onlineCPUs: "3-1"}, err: "is not a list of CPUs"},
		{name: "no MemTotal", files: files{"/proc/meminfo": "MemFree: 1 kB\n", onlineCPUs: "0"}, err: "no usable MemTotal"},
		{name: "damaged MemTotal", files: files{"/proc/meminfo": "MemTotal: lots\n", onlineCPUs: "0"}, err: "/proc/meminfo: "},
		{name: "a pipe", files: files{"/proc/meminfo": "|", onlineCPUs: "0"}, err: "/proc/meminfo: not a regular file"},
		{name: "too many huge pages", err: "exceed MemTotal", files: files{
			"/proc/meminfo": meminfo, onlineCPUs: "0", hugePagesDir + "/hugepages-2048kB/nr_hugepages": "18446744073709551615",
		}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f, err := Machine(t.Context(), tt.files.tree(t), Options{Stated: tt.stated})
			if tt.err != "" {
				wantUnknown(t, err, tt.err)
				return
			}
			if got := (capacity{int64(f.CPUs), f.MemoryBytes, f.HugePagesBytes}); err != nil || got != tt.want {
				t.Errorf("got %+v, %v; want %+v", got, err, tt.want)
			}
		})
	}
}

func wantUnknown(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != fault.FactsUnknown || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %s with %q", err, fault.FactsUnknown, text)
	}
}

func TestATreeWithoutProcBorrowsOnlyTheMachinesSize(t *testing.T) {
	root := files{
		"/etc/os-release": "-> ../usr/lib/os-release", "/usr/lib/os-release": "ID=flatcar\nVERSION_ID=4152.2.1\n",
		facts.KubeletKubeconfig: "", "/run/systemd/units/invocation:kubelet.service": "-> 1f",
	}.tree(t)
	f, err := Machine(t.Context(), root, Options{})
	if err != nil || f.CPUs < runtime.NumCPU() || f.MemoryBytes < 1<<20 {
		t.Fatalf("got %+v, %v", f, err)
	}
	want := Offline(Stated{CPUs: f.CPUs, MemoryBytes: f.MemoryBytes})
	want.Offline, want.HugePagesBytes, want.OS, want.Joined = false, f.HugePagesBytes, "flatcar 4152.2.1", true
	want.HugePageSize, want.Memory.HugePages = f.HugePageSize, f.Memory.HugePages
	if diff := cmp.Diff(want, f); diff != "" {
		t.Error(diff)
	}
}

func TestOffline(t *testing.T) {
	got := Offline(Stated{CPUs: 2, Kubelet: &facts.Version{Major: 1, Minor: 33}})
	want := facts.Facts{
		Offline: true, CPUs: 2,
		Kubelet:    facts.Program{Version: facts.Version{Major: 1, Minor: 33}},
		Containerd: facts.Program{Version: facts.DefaultContainerd, Assumed: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// node plays a running machine that has both programs.
func node(t *testing.T, extra files) machine {
	t.Helper()
	root := files{
		"/opt/bin/kubelet": "k", "/opt/bin/containerd": "c",
		"/proc/self/mountinfo": "2 1 8:16 / /var rw - ext4 /dev/sdb rw\n1 0 8:1 / / rw - ext4 /dev/sda1 rw\n3 2 0:9 / /var rw - tmpfs x rw\n",
	}.tree(t)
	extra.write(t, root)
	return machine{
		root: root, live: true,
		run: func(_ context.Context, _ time.Duration, file string, _ ...string) ([]byte, error) {
			switch file {
			case "/opt/bin/kubelet":
				return []byte("Kubernetes v1.31.4\n"), nil
			case "/opt/bin/containerd":
				return []byte("containerd github.com/containerd/containerd/v2 v2.1.5 fcd4322.m\n"), nil
			}
			return nil, errors.New("exec format error")
		},
		addresses: func(name string) []netip.Addr {
			var addresses []netip.Addr
			for text := range strings.FieldsSeq(map[string]string{
				"eth0": "169.254.3.3 fe80::1 fd00::4 10.0.0.4 10.0.0.5", "eth1": "10.1.0.4", "lo": "10.9.9.9 fd09::9",
			}[name]) {
				addresses = append(addresses, netip.MustParseAddr(text))
			}
			return addresses
		},
	}
}

func TestLiveFacts(t *testing.T) {
	m := node(t, files{"/proc/net/route": route4("eth0", "00000000", "100"), "/etc/os-release": `PRETTY_NAME="Flatcar 4152"`})
	f, err := m.gather(t.Context(), Options{Stated: sized})
	if err != nil || f.StorageBytes <= 0 {
		t.Fatalf("got %+v, %v", f, err)
	}
	want := facts.Facts{
		Live: true, CPUs: 4, MemoryBytes: 8 << 30, StorageBytes: f.StorageBytes, OS: "Flatcar 4152", Address: "10.0.0.4",
		Kubelet:     facts.Program{Path: "/opt/bin/kubelet", Version: facts.Version{Major: 1, Minor: 31, Patch: 4}},
		Containerd:  facts.Program{Path: "/opt/bin/containerd", Version: facts.Version{Major: 2, Minor: 1, Patch: 5}},
		MountPoints: []string{"/", "/var"},
	}
	if diff := cmp.Diff(want, f); diff != "" {
		t.Error(diff)
	}

	files{"/run/systemd/units/invocation:containerd.service": "-> 0123abcd"}.write(t, m.root)
	if f, _ := m.gather(t.Context(), Options{Stated: sized}); !f.MountsFrozen {
		t.Error("mounts are not frozen while containerd runs")
	}
}
