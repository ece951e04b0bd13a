package gather

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/host/swapfile"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	onlineCPUs   = "/sys/devices/system/cpu/online"
	hugePagesDir = "/sys/kernel/mm/hugepages"
)

// readCapacity counts CPUs and memory as the kubelet does.
func readCapacity(ctx context.Context, root tree.Root, stated Stated, f *facts.Facts) (err error) {
	f.CPUs = stated.CPUs
	f.MemoryBytes = stated.MemoryBytes
	readSwap(ctx, root, &f.Memory)
	if root.Live() && f.MemoryBytes != 0 {
		// The default size decides the key of its pool, which must be the same in every run.
		var actual facts.Facts
		_ = readMemory(ctx, root, &actual) // stating the memory is the remedy for an error
		f.HugePageSize = actual.HugePageSize
	}
	if f.CPUs != 0 && f.MemoryBytes != 0 {
		return nil
	}
	if !root.Live() && !root.Exists("/proc") {
		root = tree.New("/")
	}
	if f.CPUs == 0 {
		if f.CPUs, err = countCPUs(ctx, root); err != nil {
			return fmt.Errorf("cannot count the CPUs: %w", err)
		}
	}
	// Stated memory describes some other machine, so this one's huge pages do not count against it.
	if f.MemoryBytes == 0 {
		if err = readMemory(ctx, root, f); err != nil {
			return fmt.Errorf("cannot read the memory size: %w", err)
		}
	}
	return nil
}

// countCPUs prefers the kernel's list of online CPUs, because these are the ones that the kubelet counts.
func countCPUs(ctx context.Context, root tree.Root) (int, error) {
	if list, err := root.ReadFile(onlineCPUs); err == nil {
		if n, _, _ := kubeletapi.CountCPUs(strings.TrimSpace(string(list))); n > 0 {
			return n, nil
		}
		return 0, fmt.Errorf("%s is not a list of CPUs such as 0-3,6", onlineCPUs)
	}
	if n := countTopology(root); n > 0 {
		return n, nil
	}
	ctx, err := redirect(ctx, root, "/proc/cpuinfo")
	if err != nil {
		return 0, err
	}
	if n, _ := cpu.CountsWithContext(ctx, true); n > 0 { // its error is about /proc/stat, its last resort
		return n, nil
	}
	return 0, errors.New("/proc/cpuinfo lists no processor")
}

// countTopology serves a copy of /sys that has the CPUs' directories but not the list.
func countTopology(root tree.Root) int {
	dirs, _ := root.Glob("/sys/devices/system/cpu/cpu[0-9]*")
	return len(slices.DeleteFunc(dirs, func(dir string) bool {
		online, _ := root.ReadFile(dir + "/online") // a CPU that cannot be unplugged has no such file
		return strings.TrimSpace(string(online)) == "0"
	}))
}

func readMemory(ctx context.Context, root tree.Root, f *facts.Facts) error {
	ctx, err := redirect(ctx, root, "/proc/meminfo")
	if err != nil {
		return err
	}
	stat, err := mem.VirtualMemoryWithContext(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("/proc/meminfo: %w", err)
	case stat.Total == 0 || stat.Total > math.MaxInt64:
		return errors.New("/proc/meminfo has no usable MemTotal")
	}
	if f.Memory.HugePages, err = hugePages(root, stat); err != nil {
		return err
	}
	f.MemoryBytes = int64(stat.Total)
	for size, pages := range f.Memory.HugePages {
		f.HugePagesBytes += size * pages
	}
	f.HugePageSize = int64(min(stat.HugePageSize, stat.Total))
	return nil
}

// hugePages counts the pages of every size; meminfo knows only the default size.
func hugePages(root tree.Root, stat *mem.VirtualMemoryStat) (map[int64]int64, error) {
	bySize := map[int64]int64{}
	var sum uint64
	add := func(pages, size uint64) error {
		if size != 0 && pages > (stat.Total-sum)/size {
			return errors.New("the huge pages exceed MemTotal")
		}
		if sum += pages * size; size != 0 {
			bySize[int64(size)] = int64(pages)
		}
		return nil
	}
	pools, _ := root.Glob(hugePagesDir + "/hugepages-*kB")
	if len(pools) == 0 {
		err := add(stat.HugePagesTotal, stat.HugePageSize)
		if len(bySize) == 0 && !root.Live() {
			return nil, err // a copy of /proc may leave them out
		}
		return bySize, err
	}
	for _, pool := range pools {
		data, err := root.ReadFile(pool + "/nr_hugepages")
		if err != nil {
			return nil, err
		}
		kB, sizeErr := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(path.Base(pool), "hugepages-"), "kB"), 10, 32)
		pages, pagesErr := strconv.ParseUint(strings.TrimSpace(string(data)), 10, 64)
		if sizeErr != nil || pagesErr != nil {
			return nil, fmt.Errorf("%s does not hold a count of pages of a known size", pool)
		}
		if err := add(pages, kB<<10); err != nil {
			return nil, err
		}
	}
	return bySize, nil
}

// readSwap leaves what it cannot read unknown: making the file reports that, and only if the config asks for one.
func readSwap(ctx context.Context, root tree.Root, m *facts.Memory) {
	m.Swap, _ = swapfile.Read(root)
	if !root.Live() {
		return
	}
	dir := path.Dir(desired.SwapFile)
	if usage, err := disk.UsageWithContext(ctx, dir); err == nil {
		m.DiskBytes = int64(usage.Total)
		m.FreeBytes = int64(usage.Free)
	}
	var ours, kubelets syscall.Stat_t
	m.KubeletApart = syscall.Stat(dir, &ours) == nil && syscall.Stat(paths.KubeletRoot, &kubelets) == nil && ours.Dev != kubelets.Dev
}

// redirect points gopsutil at the tree's copy of one file in /proc, whatever HOST_PROC says. gopsutil would
// follow a link out of the tree, block on a pipe and take an unreadable file for an empty one, so look first.
func redirect(ctx context.Context, root tree.Root, file string) (context.Context, error) {
	proc := "/proc"
	if !root.Live() {
		if runtime.GOOS != "linux" {
			return nil, fmt.Errorf("%s below --root can be read on Linux only", file)
		}
		if _, err := root.ReadFile(file); err != nil {
			return nil, err
		}
		resolved, err := root.Resolve(file)
		if err != nil || path.Base(resolved) != path.Base(file) {
			return nil, fmt.Errorf("%s is a link to another file", file)
		}
		proc = root.Host(path.Dir(resolved))
	}
	return context.WithValue(ctx, common.EnvKey, common.EnvMap{
		common.HostProcEnvKey: proc,
		common.HostSysEnvKey:  root.Host("/sys"),
	}), nil
}

// storageBytes measures the filesystem that holds the kubelet's directory, or will once it is made.
func storageBytes(ctx context.Context, root tree.Root) int64 {
	for _, dir := range []string{paths.KubeletRoot, "/var/lib", "/var", "/"} {
		if usage, err := disk.UsageWithContext(ctx, root.Host(dir)); err == nil {
			return int64(usage.Total)
		}
	}
	return 0
}
