package mountinfo

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	got, err := parse(`25 1 8:9 / / rw,relatime shared:1 master:2 - ext4 /dev/sda9 rw
31 25 0:27 /sub /mnt/a\040b\134 rw - tmpfs  rw
`)
	want := []Mount{{"8:9", "/", "/dev/sda9", "/"}, {"0:27", `/mnt/a b\`, "", "/sub"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := parse("25 1 8:9 / / rw - ext4 /dev/sda9 rw\n25 1 8:9 / /x rw -\n"); err == nil || !strings.Contains(err.Error(), "/x rw") {
		t.Errorf("a cut line gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("/mnt/a b\\040\n")
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	f.Fuzz(func(t *testing.T, s string) {
		_, _ = parse(s)
		mounts, err := parse("1 1 8:0 / /" + escape.Replace(s) + " rw - ext4 /dev/sda rw\n")
		if err != nil || len(mounts) != 1 || mounts[0].Point != "/"+s {
			t.Errorf("%q read back as %q, %v", s, mounts, err)
		}
	})
}
