//go:build conformance

package datadisk

import (
	"encoding/binary"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// memberSuperblock is mdadm's struct mdp_superblock_1 for metadata 1.2, as far as blkid reads it.
func memberSuperblock(name, uuid string) string {
	block := make([]byte, 256)
	le := binary.LittleEndian
	le.PutUint32(block, 0xa92b4efc)
	le.PutUint32(block[4:], 1)
	copy(block[16:], uuid)
	copy(block[32:], name)
	le.PutUint64(block[144:], 8) // its own place, in sectors
	var sum uint64
	for i := 0; i < len(block); i += 4 {
		sum += uint64(le.Uint32(block[i:]))
	}
	le.PutUint32(block[216:], uint32(sum+sum>>32))
	return string(block)
}

func TestRealLocalSignatures(t *testing.T) {
	r, image := realRig(t, "ext4")
	h := host{root: r.root, run: r.run, kernel: r}
	d, err := h.localDevice("the local disk", "/dev/sdc")
	r.must(err)
	examine := func() signature {
		found, err := h.examine(t.Context(), d)
		r.must(err)
		return found
	}
	wantBlankOnceErased := func() {
		r.must(erase(image))
		if found := examine(); found != (signature{}) {
			t.Errorf("an erased disk has %+v", found)
		}
		r.must(h.requireBlank(t.Context(), d))
	}

	r.poke(image, 4096, memberSuperblock("any:"+desired.LocalName, "0123456789abcdef"))
	array := examine()
	if !array.isLocalMember() || array.uuid == "" {
		t.Fatalf("a member has %+v", array)
	}
	wantBlankOnceErased()

	d.uuid = array.uuid
	r.must(h.format(t.Context(), d))
	r.must(h.finish(t.Context(), d))
	if found := examine(); !found.isLocalFilesystem() || found.label != desired.LocalName || found.uuid != array.uuid {
		t.Errorf("the filesystem has %+v, and the array %+v", found, array)
	}
	wantBlankOnceErased()
}
