package gather

import (
	"bytes"
	"debug/elf"

	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// linkedWindow is how far from the end of the read-only data the linker's strings may lie.
const linkedWindow = 4 << 20

// linkedVersion finds the version in a kubelet whose build info lacks it. That spares each run from
// starting a 100 MB program only to ask.
func linkedVersion(file string) (facts.Version, bool) {
	f, err := elf.Open(file)
	if err != nil {
		return facts.Version{}, false
	}
	defer func() { _ = f.Close() }() // only read
	section := f.Section(".rodata")
	if section == nil || section.ReaderAt == nil {
		return facts.Version{}, false
	}
	tail := make([]byte, min(section.Size, linkedWindow))
	n, _ := section.ReadAt(tail, int64(section.Size)-int64(len(tail))) // a file that is cut short has no version
	return twinVersion(tail[:n])
}

// twinVersion looks for a version that stands twice in a row. Kubernetes' build gives it to the linker for
// client-go and for component-base, and such strings end in a zero byte, unlike those of the source.
func twinVersion(data []byte) (facts.Version, bool) {
	for {
		i := bytes.Index(data, []byte("\x00v1."))
		if i < 0 {
			return facts.Version{}, false
		}
		data = data[i+1:]
		text, rest, _ := bytes.Cut(data, []byte{0})
		if next, _, ended := bytes.Cut(bytes.TrimLeft(rest, "\x00"), []byte{0}); ended && bytes.Equal(text, next) {
			return release(string(text))
		}
	}
}
