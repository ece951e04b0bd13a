package disks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// The options that mount and Linux 6.12 take, each as a regular expression. TestKernelAgrees in test/e2e
// compares them with a real kernel.
const (
	generalOptions = `defaults rw auto _netdev comment=.* async sync dirsync atime noatime diratime nodiratime relatime
		norelatime strictatime nostrictatime lazytime nolazytime dev nodev exec noexec suid nosuid symfollow nosymfollow
		iversion noiversion mand nomand silent loud user nouser users nousers owner noowner group nogroup
		private rprivate shared rshared slave rslave unbindable runbindable
		seclabel context=.+ fscontext=.+ defcontext=.+ rootcontext=.+`

	ext4Options = `acl user_xattr bsddf minixdf grpid bsdgroups nogrpid sysvgroups resuid=\d+ resgid=\d+ nouid32 debug
		errors=(continue|panic|remount-ro) data=(journal|ordered|writeback) data_err=(abort|ignore) commit=\d+
		min_batch_time=\d+ max_batch_time=\d+ journal_checksum nojournal_checksum journal_ioprio=[0-7] noload norecovery
		barrier barrier=\d+ nobarrier delalloc nodelalloc auto_da_alloc auto_da_alloc=\d+ noauto_da_alloc stripe=\d+
		quota noquota usrquota grpquota jqfmt=(vfsold|vfsv0|vfsv1) dax=(inode|never) discard nodiscard inlinecrypt
		warn_on_error nowarn_on_error block_validity noblock_validity dioread_lock dioread_nolock nodioread_nolock
		init_itable init_itable=\d+ noinit_itable inode_readahead_blks=(0|1|2|4|8|16|32|64|128|256|512|1024|2048|4096)
		max_dir_size_kb=\d+ nombcache no_mbcache prefetch_block_bitmaps no_prefetch_block_bitmaps mb_optimize_scan=[01]
		i_version oldalloc orlov bh nobh mblk_io_submit nomblk_io_submit check=none nocheck reservation noreservation`

	xfsOptions = `logbufs=[2-8] logbsize=((16|32|64|128|256)[kK]|16384|32768|65536|131072|262144) wsync noalign swalloc
		allocsize=((4|8|16|32|64|128|256|512)[kK]|(1|2|4|8|16|32|64|128|256|512)[mM]|1[gG]) nouuid grpid bsdgroups
		nogrpid sysvgroups inode32 inode64 ikeep noikeep largeio nolargeio attr2 filestreams discard nodiscard
		quota noquota usrquota grpquota prjquota uquota gquota pquota qnoenforce uqnoenforce gqnoenforce pqnoenforce
		dax dax=(always|inode|never)`

	// These work only on a filesystem or a device that was made for them, or beside certain other options.
	ext4SpecialOptions = `prjquota usrjquota=.* grpjquota=.* journal_async_commit journal_dev=\d+ journal_path=.+ sb=\d+
		dax dax=always inode_readahead_blks=\d{4,}`
	xfsSpecialOptions = `logdev=.+ rtdev=.+ sunit=\d+ swidth=\d+ allocsize=\d+[kKmMgG]? noattr2`
)

// optionTable is a list of the patterns above.
type optionTable string

// allows compiles only the patterns of the option's name, since the whole table is slow to compile.
func (t optionTable) allows(option string) bool {
	name, _, _ := strings.Cut(option, "=")
	for pattern := range strings.FieldsSeq(string(t)) {
		if optionName, _, _ := strings.Cut(pattern, "="); optionName == name && regexp.MustCompile("^"+pattern+"$").MatchString(option) {
			return true
		}
	}
	return false
}

func (t optionTable) names() []string {
	var names []string
	for pattern := range strings.FieldsSeq(string(t)) {
		name, _, _ := strings.Cut(pattern, "=")
		names = append(names, name)
	}
	return names
}

// checkOptions looks at the options of a disk that is otherwise valid.
func checkOptions(d entry) {
	usual, special := optionTable(generalOptions+" "+ext4Options), optionTable(ext4SpecialOptions)
	if d.Filesystem == xfs {
		usual, special = generalOptions+" "+xfsOptions, xfsSpecialOptions
	}
	noexec, nosymfollow := -1, -1
	for i, option := range d.Options {
		r := d.at.At("options").Index(i)
		name, _, _ := strings.Cut(option, "=")
		switch {
		case d.Filesystem == ext4 && option == "delalloc" && slices.Contains(d.Options, "data=journal"):
			r.Errorf("ext4 does not mount with both data=journal and delalloc").Hintf("remove one of them")
		case usual.allows(option):
		case special.allows(option):
			r.Warnf("a disk that nodeagent has formatted may not mount with %q", option).Hintf("try one node first")
		case slices.Contains((usual + " " + special).names(), name):
			r.Errorf("%s does not mount with %q: the value is wrong, missing or not wanted", d.Filesystem, option).
				Hintf("%s(5) lists what %s takes", d.Filesystem, name)
		case optionTable(ext4Options + " " + xfsOptions).allows(option):
			r.Errorf("%s has no mount option %q", d.Filesystem, name).Hintf("it belongs to another filesystem; remove it")
		default:
			r.Errorf("%s has no mount option %q", d.Filesystem, name).Suggest(name, usual.names())
		}
		switch option {
		case "noexec", "user", "users": // the last two imply the first
			noexec = i
		case "exec":
			noexec = -1
		case "nosymfollow":
			nosymfollow = i
		case "symfollow":
			nosymfollow = -1
		}
	}
	if nosymfollow >= 0 && paths.Within(paths.KubeletPods, d.MountPoint) {
		d.at.At("options").Index(nosymfollow).
			Warnf("the files of ConfigMaps, Secrets and service accounts are symbolic links, which no pod could then follow").Hintf("remove this option")
	}
	if noexec >= 0 {
		checkNoexec(d.MountPoint, d.at.At("options").Index(noexec))
	}
}

func checkNoexec(dir string, r diag.Report) {
	switch {
	case paths.Overlap(dir, paths.ContainerdRoot):
		r.Errorf("%s holds the containers' programs, so it cannot be noexec", dir).
			Hintf("remove this option: an overlay ignores it, and what is mounted without one cannot run")
	case paths.Overlap(dir, "/opt/cni/bin"):
		r.Errorf("%s holds the network plugins, so it cannot be noexec", dir).Hintf("remove this option")
	case paths.Overlap(dir, paths.KubeletPods):
		r.Warnf("with noexec on %s, no pod can run a program from an emptyDir, a ConfigMap or a Secret, and the kubelet no credential provider from there", dir).
			Hintf("remove this option, unless nothing does that")
	}
}
