//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/disks"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/test/lab"
)

// The options that are tried on each filesystem. A comma joins those that are tried together.
var mountOptions = map[string]string{
	"ext4": `defaults,rw,auto,_netdev,comment=x,async,atime,diratime,dev,exec,suid,symfollow,nomand,loud,nouser,nousers,noowner,nogroup
		sync,dirsync,noatime,nodiratime,nodev,noexec,nosuid,nosymfollow,lazytime,iversion,silent,mand
		relatime,nolazytime,noiversion strictatime norelatime,nostrictatime user users owner,group private,rprivate shared,rshared
		slave,rslave unbindable,runbindable context=system_u:object_r:var_t:s0 noatiem noatime=1 seclabel
		acl,user_xattr,bsddf,grpid,resuid=1,resgid=1,nouid32 minixdf,nogrpid,bsdgroups,sysvgroups debug noacl nouser_xattr i_version
		errors=continue errors=panic errors=remount-ro errors=ro errors data=journal data=ordered data=writeback data=fast
		data_err=abort data_err=ignore commit=30 commit=30s commit min_batch_time=1,max_batch_time=2 journal_checksum
		nojournal_checksum journal_ioprio=7 journal_ioprio=8 journal_async_commit noload norecovery barrier,barrier=0,nobarrier
		delalloc nodelalloc data=journal,delalloc data=journal,dioread_nolock auto_da_alloc,auto_da_alloc=0,noauto_da_alloc stripe=16
		quota,usrquota,grpquota noquota prjquota jqfmt=vfsv0 jqfmt=vfsv2 dax dax=inode dax=never discard nodiscard inlinecrypt
		warn_on_error,nowarn_on_error,block_validity,noblock_validity dioread_lock,nodioread_nolock dioread_nolock
		init_itable,init_itable=10,noinit_itable inode_readahead_blks=64 inode_readahead_blks=0 inode_readahead_blks=3 max_dir_size_kb=64
		nombcache,no_mbcache prefetch_block_bitmaps no_prefetch_block_bitmaps mb_optimize_scan=1 mb_optimize_scan=2
		oldalloc,orlov,bh,nobh,mblk_io_submit,nomblk_io_submit,check=none,nocheck,reservation,noreservation
		logbufs=8 inode64 pquota nouuid compress=zstd uid=0`,
	"xfs": `defaults,noatime,nodiratime,nodev,nosuid,lazytime logbufs=2 logbufs=8 logbufs=9 logbsize=16k logbsize=256k logbsize=262144
		logbsize=48k wsync,swalloc,nouuid noalign allocsize=4k allocsize=64m allocsize=1g allocsize=3m grpid,bsdgroups,inode32,largeio
		nogrpid,sysvgroups,inode64,nolargeio ikeep noikeep attr2 noattr2 filestreams discard nodiscard usrquota,grpquota,prjquota
		quota,uquota,gquota,pquota qnoenforce,uqnoenforce,gqnoenforce,pqnoenforce noquota dax dax=always dax=inode dax=never sunit=8
		norecovery errors=remount-ro nobarrier barrier data=ordered commit=30 acl user_xattr delaylog`,
}

// formattedDisk is made on the host, since the guest has no mkfs.xfs.
func formattedDisk(t *testing.T, lun int, filesystem string) lab.Disk {
	image := filepath.Join(t.TempDir(), filesystem)
	must(t, os.WriteFile(image, nil, 0o600))
	must(t, os.Truncate(image, 512<<20))
	if out, err := exec.Command("mkfs."+filesystem, "-q", image).CombinedOutput(); err != nil {
		t.Fatalf("mkfs.%s: %v\n%s", filesystem, err, out)
	}
	return lab.Disk{LUN: lun, Image: image}
}

func mountJudge(lun int, filesystem string) judge {
	return judge{
		inputs: strings.Fields(mountOptions[filesystem]),
		command: fmt.Sprintf(`mount --mkdir -t %s -o "$input" /dev/disk/azure/scsi1/lun%d /run/disk; status=$?
			umount --quiet /run/disk; ((status == 0))`, filesystem, lun),
		validate: func(options string) diag.Problems {
			disk := disks.Disk{Label: "a", MountPoint: "/srv", Filesystem: filesystem, Options: strings.Split(options, ",")}
			return featuretest.Render(disks.Config{Data: []disks.Disk{disk}}.Render, feature.Input{}).Problems
		},
		caveat:  "may not mount",
		reasons: map[string]string{`"noatime=1"`: "mount ignores the value, so noatime=0 would mean the same"},
	}
}
