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
//		manifests := inject(t, binary.URL, binary.SHA512)
//		g := l.Boot(lab.Machine{Ignition: []string{l.BootstrapData(manifests)}})
//		g.WaitJoined()
//		node := l.Cluster.WaitNode(g)
//		l.Cluster.RunPod("first", "images.example/app:1")
//		g.Run("nodeagent verify")
//	}
//
// Each [New] makes an empty cluster and each [Lab.Boot] a fresh disk. Only one Lab and one guest
// exist at a time, so tests cannot be parallel. A join takes over a minute, so let one test
// check many things in turn, each in a [Lab.Step]. The methods fail that step, or else the test. A
// failed test logs the serial console, the failed units and the ends of the main journals.
//
// Build programs in a prepare function of [Main]: afterwards there is no network to fetch
// modules from, and a build would slow the guest down.
//
// # The host, 10.0.0.1
//
//   - [Cluster], https://api.lab.test:6443, is real etcd and kube-apiserver. The harness signs
//     certificate requests. Nothing schedules pods or lifts taints. With Options.ControlPlane the
//     host runs neither, and the Cluster is the one that kubeadm founds in the guest.
//   - [Registry], https://registry.lab.test:5000, has every image name behind Basic
//     authentication. The guest trusts it only if it is given [Lab.CA]. No other registry can be
//     reached, so the pause image must come from here too, by name or through a mirror. For a
//     control plane it has images of the real etcd 3.5 and Kubernetes programs.
//   - [FileServer], http://10.0.0.1, serves downloads.
//   - [Proxy], with Options.Proxy, is a real tinyproxy. The Registry and the FileServer then hang
//     up on the guest itself.
//
// A test may listen on any other port of [HostIP] but 8000, for a mock. There is no DNS: the
// guest knows the names in its /etc/hosts, and any other lookup fails at once.
//
// # The guest, 10.0.0.4
//
// Debian 13, which has the systemd 257 and audit 4.0.2 of Flatcar 4593, is shaped like that Flatcar.
// The files under image/ do it, and name their sources.
//
//   - /usr is read-only. /etc is an overlay over /usr/share/flatcar/etc. os-release says flatcar,
//     so Flatcar's system extensions are accepted.
//   - containerd 2.2 is a system extension with Flatcar's unit, which ignores /etc/containerd.
//     Extensions are merged after systemd has planned the boot, and ensure-sysext starts their units.
//   - Audit has Flatcar's three rule files, which drop every record, with auditd off.
//   - The user core is in docker and wheel, in /etc/group and in /usr/share/baselayout/group.
//     NSS reads both.
//   - Data disks appear under /dev/disk/azure; see [Disk].
//   - The journal persists across boots.
//
// By default it also has what image-builder adds for Cluster API:
//
//   - /opt/bin has the kubelet, kubeadm and containerd that [Options] chose, and is on every
//     unit's PATH. [ImageBuilderContainerd] is the drop-in that switches to that containerd.
//   - kubelet.service is enabled, and fails every ten seconds until kubeadm has run.
//
// Machine.Stock leaves that out. Kubernetes then comes from [Lab.KubernetesSysext], with its units
// under /usr/lib and the kubelet kept up by Upholds=, as in Flatcar's sysext-bakery.
//
// These are stand-ins: /opt/bin/teleport (see cmd/teleport and [Guest.TeleportStarts]),
// /opt/bin/crictl (only "info"), coreos-metadata, update-engine, locksmithd and sshkeys. SELinux is
// off without Machine.SELinux, and its policy is a tiny one of ours. Unlike Flatcar, the guest has
// no networkd or sudo, and it has Python, for cloud-init. Its address is set before
// systemd starts, so network-online.target is reached at once. Commands go to a small agent, which
// starts before any other unit and stays up when the boot fails.
//
// Machine.Azure adds what Flatcar has there: its store of CAs, mdadm, chrony in the OEM's extension, and
// stand-ins for timesyncd and sshd. Machine.LocalDisks are QEMU's NVMe disks, with the model of Azure's.
//
// # First boot
//
// [Lab.BootstrapData] has Cluster API's own code turn manifests into a machine's user data; see
// test/tools/capi. Boot only manifests that name no server but the lab's.
//
// With [Machine.Ignition], a real Ignition runs in the initramfs against the root disk, and systemd
// then enables units by preset, as on Flatcar. Flatcar's Ignition 0.36.2 reads spec 2, which Cluster
// API emits, and Debian's 2.14 reads spec 3. Today's Flatcar translates the one to the other
// instead. Only files and units are written: no stage runs for disks, but see Disk.Label. If
// Ignition fails, the guest powers off with the reason on the console: use [Lab.PowerOn] and
// [Guest.WaitOff] to test that.
//
// With [Machine.CloudConfig], real cloud-init runs from a NoCloud seed, with the modules for
// bootcmd, write_files and runcmd. As on any cloud, the last two run once for an instance;
// "cloud-init clean" makes the next boot run them again.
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
