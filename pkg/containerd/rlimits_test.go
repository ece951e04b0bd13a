package containerd

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
)

func TestOpenFilesAreHeldAgainstTheSysctlInAnySpelling(t *testing.T) {
	c := Config{Rlimits: map[string]Rlimit{"nofile": {Soft: "1024", Hard: "524288"}}}
	for _, sysctls := range []map[string]string{{"fs.nr_open": "65536"}, {"fs/nr_open": "65536"}, {"fs.nr_open": "0x10000"}} {
		_, problems := render(c, feature.Input{Sysctls: sysctls})
		if errs := problems.Errors(); len(errs) != 1 || errs[0].Path.String() != "rlimits.nofile.hard" {
			t.Errorf("with %v: got %v, want the hard limit refused", sysctls, problems)
		}
	}
}
