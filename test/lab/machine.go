//go:build linux

package lab

import (
	"cmp"
	"crypto/x509/pkix"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// PrepulledDir is where Machine.Prepulled puts its files.
const PrepulledDir = "/var/lib/containerd/lab.prepulled"

// ImageBuilderContainerd is the drop-in by which Cluster API's image leaves Flatcar's stock
// containerd for its own. Add it to Machine.Files, with an /etc/containerd/config.toml.
var ImageBuilderContainerd = File{
	Path: "/etc/systemd/system/containerd.service.d/10-opt-bin-custom.conf",
	Content: `[Service]
Environment=CONTAINERD_CONFIG=/etc/containerd/config.toml
ExecStart=
ExecStart=/opt/bin/containerd --config ${CONTAINERD_CONFIG}
`,
}

// Size is a VM size. The zero value is 2 CPUs and 4096 MiB.
type Size struct{ CPUs, MemoryMiB int }

// Disk is a data disk.
type Disk struct {
	LUN int
	// NVMe puts it at /dev/disk/azure/data/by-lun/LUN instead of /dev/disk/azure/scsi1/lunLUN.
	NVMe bool
	// Image is a raw image on the host, which the guest changes in place. Empty means a blank 4 GiB.
	Image string
	// Label has a SCSI disk formatted as ext4 in the initramfs, as Ignition would. It needs Machine.Ignition.
	Label string
}

// Machine describes a new VM. With neither Ignition nor CloudConfig it boots unprovisioned.
type Machine struct {
	Size  Size
	Disks []Disk
	// Parallel gives each CPU a thread of the host, which is faster. Now and then that crashes the guest with
	// "Oops: int3": while the kernel patches its own code, QEMU 7.2 and 10.0 can leave another CPU a stale translation.
	Parallel bool
	// Stock is Flatcar's own image, without the Kubernetes and containerd that Cluster API's image adds.
	Stock bool
	// SELinux switches it on in the kernel, with the policy of image/policy.cil.
	SELinux bool
	// Prepulled puts 1 GB in /var/lib/containerd, under PrepulledDir.
	Prepulled bool
	// Azure adds what the package's comment lists under that name, and takes a few seconds longer to boot.
	Azure bool
	// LocalDisks is the number of local NVMe disks, of 4 GiB each. They need Azure.
	LocalDisks int
	// Files are on the root disk before the first boot, as if the image had them. /usr is refused.
	Files []File
	// Ignition holds configs of spec 2.0 to 2.4 or 3.0 to 3.3, applied in turn on the first boot only.
	Ignition []string
	// CloudConfig is user data for cloud-init, which then runs on every boot.
	CloudConfig string
}

// firstBootArguments publishes what the initramfs provisions a new machine from.
func (g *Guest) firstBootArguments() []string {
	m, l := g.machine, g.lab
	files := slices.Concat(m.Files, []File{{Path: "/etc/hostname", Content: NodeName + "\n"}})
	if m.Azure {
		proxy := l.ca.issue(g.t, pkix.Name{CommonName: "teleport"})
		files = append(files, File{Path: teleportProxyCertificate, Content: string(proxy.certificate)})
	}
	if m.CloudConfig != "" {
		const seed = "/var/lib/cloud/seed/nocloud/"
		files = append(files, File{seed + "user-data", m.CloudConfig, 0o600}, File{seed + "meta-data", "instance-id: lab\nlocal-hostname: " + NodeName + "\n", 0o600})
	}
	args := []string{"lab_seed=" + l.platform.Add("seed.tar", archive(g.t, files...)).URL}
	if !m.Stock {
		args = append(args, "lab_kubernetes="+l.options.Kubernetes, "lab_containerd="+l.options.Containerd)
	}
	if m.Prepulled {
		args = append(args, "lab_prepulled=1")
	}
	if m.Azure {
		args = append(args, "lab_azure=1")
	}
	var labels []string
	for _, d := range m.Disks {
		if d.Label != "" {
			labels = append(labels, fmt.Sprintf("%d:%s", d.LUN, d.Label))
		}
	}
	args = append(args, "lab_format="+strings.Join(labels, ","))
	var configs []string
	for i, config := range m.Ignition {
		configs = append(configs, l.platform.Add(fmt.Sprintf("%d.ign", i), []byte(config)).URL)
	}
	return append(args, "lab_ignition="+strings.Join(configs, ","))
}

func (g *Guest) kernelCommandLine(extra []string) string {
	cloudInit := "cloud-init=disabled"
	if g.machine.CloudConfig != "" {
		cloudInit = "ds=nocloud"
	}
	securityModules := "lsm=yama"
	if g.machine.SELinux {
		securityModules += ",selinux"
	}
	if g.machine.Azure {
		extra = append(extra, "lab_nvme="+strconv.Itoa(g.machine.nvmeControllers()))
	}
	return strings.Join(append([]string{
		"console=ttyS0 quiet systemd.show_status=error panic=-1 net.ifnames=0", securityModules,
		// Address randomisation would make the emulator translate libc anew for every process.
		"norandmaps nokaslr mitigations=off init_on_alloc=0 cryptomgr.notests randomize_kstack_offset=0 rodata=off nowatchdog",
		// Any clock but the TSC makes each time.Now a system call and an emulated device read.
		"tsc=reliable no_timer_check",
		// The kernel patches itself most as it starts (see Machine.Parallel), so the initramfs starts the other CPUs.
		"maxcpus=1 noreplace-smp",
		"lab_host=" + HostIP, "lab_address=" + GuestIP + prefixLength, cloudInit,
	}, extra...), " ")
}

func (g *Guest) qemuArguments(kernelArguments []string) []string {
	size, image := g.machine.Size, g.lab.image
	// With cache=unsafe, what the guest sent to a disk survives a killed QEMU at no cost in host
	// syncs, while what was still in the guest's page cache is lost, as in a power cut.
	const drive = "if=none,cache=unsafe,"
	threads := "single"
	if g.machine.Parallel {
		threads = "multi"
	}
	args := []string{
		"-accel", "tcg,tb-size=1024,thread=" + threads, "-machine", "pc",
		// Without RDRAND, which Azure's CPUs have, the first program to want random bytes waits a second for them.
		"-cpu", "qemu64,+rdrand",
		"-smp", strconv.Itoa(cmp.Or(size.CPUs, 2)), "-m", strconv.Itoa(cmp.Or(size.MemoryMiB, 4096)),
		"-nodefaults", "-display", "none", "-no-reboot",
		"-kernel", filepath.Join(image, "vmlinuz"), "-initrd", filepath.Join(image, "initrd"),
		"-append", g.kernelCommandLine(kernelArguments),
		"-chardev", "file,id=console,append=on,path=" + g.path("console.log"), "-serial", "chardev:console",
		"-netdev", "tap,id=net,script=no,downscript=no,ifname=" + tapName, "-device", "virtio-net-pci,netdev=net,romfile=",
		"-drive", drive + "id=root,format=qcow2,file=" + g.path("root.qcow2"), "-device", "virtio-blk-pci,drive=root",
	}
	if slices.ContainsFunc(g.machine.Disks, func(d Disk) bool { return !d.NVMe }) {
		args = append(args, "-device", "virtio-scsi-pci,id=scsi")
	}
	if g.machine.hasRemoteNVMe() {
		args = append(args, "-device", "nvme,id=nvme,serial=lab")
	}
	for i, d := range g.machine.Disks {
		device := fmt.Sprintf("scsi-hd,bus=scsi.0,scsi-id=0,lun=%d", d.LUN)
		if d.NVMe {
			device = fmt.Sprintf("nvme-ns,bus=nvme,nsid=%d", d.LUN+2)
		}
		args = append(args,
			"-drive", fmt.Sprintf("%sid=data%d,format=raw,file=%s", drive, i, g.diskImage(d)),
			"-device", fmt.Sprintf("%s,drive=data%d", device, i))
	}
	// Each has a controller of its own, as on Azure. image/init knows them by their serial numbers.
	for i := range g.machine.LocalDisks {
		name := localDiskName(i)
		args = append(args,
			"-drive", fmt.Sprintf("%sid=%s,format=raw,file=%s", drive, name, g.ownImage(name)),
			"-device", fmt.Sprintf("nvme,serial=%s,drive=%s", name, name))
	}
	return args
}

func (m Machine) hasRemoteNVMe() bool {
	return slices.ContainsFunc(m.Disks, func(d Disk) bool { return d.NVMe })
}

func (m Machine) nvmeControllers() int {
	if m.hasRemoteNVMe() {
		return m.LocalDisks + 1
	}
	return m.LocalDisks
}

func localDiskName(i int) string { return fmt.Sprintf("local%d", i) }

func (g *Guest) diskImage(d Disk) string {
	if d.Image != "" {
		return d.Image
	}
	return g.ownImage(fmt.Sprintf("lun%d", d.LUN))
}

// ownImage returns a disk's backing file, and creates a blank one on first use.
func (g *Guest) ownImage(name string) string {
	f, err := os.OpenFile(g.path(name+".img"), os.O_WRONLY|os.O_CREATE, 0o600)
	must(g.t, err)
	must(g.t, f.Truncate(4<<30))
	must(g.t, f.Close())
	return f.Name()
}
