// Package lab boots an emulated Kubernetes node for the tests in test/e2e.
//
// It needs root on Linux, and .ci/install must have run. QEMU emulates the guest in software.
// The tests, the guest and every server share a network namespace that leads nowhere else.
//
// # A test
//
//	func TestMain(m *testing.M) { lab.Main(m) }
//
//	func TestJoin(t *testing.T) {
//		l := lab.New(t, lab.Options{})
//		binary := l.Files.AddFile(nodeagentPath)
//		rendered := render(t, binary.URL, binary.SHA512) // Ignition 3.3
//		g := l.Boot(lab.Machine{Ignition: l.Ignition(lab.Bootstrap{}, rendered)})
//		g.WaitJoined()
//		node := l.Cluster.WaitNode(g)
//		l.Cluster.RunPod("first", "images.example/app:1")
//		g.Run("nodeagent verify")
//	}
//
// Each [New] makes an empty cluster and each [Lab.Boot] a fresh disk. Only one Lab and one guest
// exist at a time, so tests cannot be parallel. A join takes most of a minute, so let one test
// check many things in turn, each in a [Lab.Step]. The methods fail that step, or else the test. A
// failed test logs the serial console, the failed units and the ends of the main journals.
//
// Build programs in a prepare function of [Main]: afterwards there is no network to fetch
// modules from, and a build would slow the guest down.
//
// # The host, 10.0.0.1
//
//   - [Cluster], https://api.lab.test:6443, is real etcd and kube-apiserver. The harness signs
//     certificate requests. Nothing schedules pods or lifts taints.
//   - [Registry], https://registry.lab.test:5000, has every image name behind Basic
//     authentication. The guest trusts it only if it is given [Lab.CA]. No other registry can be
//     reached, so the pause image must come from here too, by name or through a mirror.
//   - [FileServer], http://10.0.0.1, serves downloads.
//
// A test may listen on any other port of [HostIP], for a mock or a proxy. There is no DNS: the
// guest knows the names in its /etc/hosts, and any other lookup fails at once.
//
// # The guest, 10.0.0.4
//
// Debian 12 with systemd 252 is shaped like Cluster API's Flatcar image; image/rootfs holds the
// files that do it.
//
//   - /usr is read-only. os-release says flatcar, so Flatcar's system extensions are accepted.
//   - /opt/bin has the kubelet, kubeadm and containerd that [Options] chose, and is on every
//     unit's PATH. The other versions are under /opt/lab; "ln -f" one into /opt/bin to switch.
//   - containerd.service is Flatcar's stock unit: it runs /usr/bin/containerd and ignores
//     /etc/containerd. [ImageBuilderContainerd] is the drop-in that changes both.
//   - kubelet.service is enabled, and fails every ten seconds until kubeadm has run.
//   - Audit has Flatcar's three rule files and the units of audit 4, with auditd off.
//   - The user core is in the groups docker, wheel and rkt.
//   - Data disks appear under /dev/disk/azure; see [Disk].
//   - The journal persists across boots.
//
// These are stand-ins: /opt/bin/teleport (see cmd/teleport and [Guest.TeleportStarts]),
// /opt/bin/crictl (only "info"), update-engine, locksmithd and sshkeys. Unlike Flatcar, the guest
// has no SELinux, networkd or sshd, and it has Python, for cloud-init. Its address is set before
// systemd starts, so network-online.target is reached at once. Commands go to a small agent, which
// starts before any other unit and stays up when the boot fails.
//
// # First boot
//
// With [Machine.Ignition], real Ignition 2.14 runs in the initramfs against the root disk, and
// systemd then enables units by preset, as on Flatcar. This Ignition reads specs 3.0 to 3.3 and
// lacks Flatcar's translator for 2.x. Only its fetch and files stages run. If it fails, the guest
// powers off with the reason on the console: use [Lab.PowerOn] and [Guest.WaitOff] to test that.
//
// With [Machine.CloudConfig], real cloud-init runs from a NoCloud seed, with the modules for
// bootcmd, write_files and runcmd. As on any cloud, the last two run once for an instance;
// "cloud-init clean" makes the next boot run them again.
//
// [Lab.Ignition] and [Lab.CloudConfig] add what Cluster API would: the kubeadm config, the
// commands around the join, and the sentinel.
//
// # Later boots
//
// [Guest.Shutdown] or [Guest.PowerCut], then [Guest.Start], boots the same disks again; in between,
// [Guest.SetSize] and [Guest.SetDisks] change the VM. A power cut loses what the guest's kernel had
// not written yet. It does not reorder or tear writes that had reached the disk. A reset from inside
// stops QEMU too, so "echo b >/proc/sysrq-trigger" in a background job cuts the power at a moment
// that the guest chooses.
//
// Boot and Start return early in the boot. Follow them with [Guest.WaitBooted],
// [Guest.WaitJoined] or [Cluster.WaitNode]. Prefer the waits on the Cluster to [Guest.WaitFor]:
// they cost the guest nothing.
package lab
