package contract

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/compile/pipeline"
	"github.com/nodeagent/nodeagent/internal/config"
)

// Nodes store these values. Another hash shows as a config that was never applied, and another fingerprint
// releases every rollback hold. The expected ones were computed by the first release's code.
func TestRelease1ConfigsKeepTheirHashAndFingerprint(t *testing.T) {
	type sums struct{ Hash, Fingerprint, Teleport string }
	for name, c := range map[string]struct {
		text string
		want sums
	}{
		"no keys": {"apiVersion: nodeagent/v1\nkind: NodeConfig\n", sums{
			"3fbfb3142bf7",
			"3fbfb3142bf7af92b246155def289c595580c282ae8d1d56da1dcd3d71e7cc27",
			"63dc0f142f3c734e10f668cb28083535f47159e64c350a0b646416e847a2da2f",
		}},
		"format1": {read(t, format1+"config.yaml"), sums{
			"251549285539",
			"cfbf89ac83e3bb4040dbe07b9aefbbe640e659aa28a1bb4f6b6685a7c9448778",
			"39cc9572c903e94916d8572d4456174d3a715f2798f1cb016cd507a48842d192",
		}},
		"every key": {read(t, "testdata/release1-keys.yaml"), sums{
			"075d57a96e6a",
			"aae1bb07c3385fb66901d258a2f38910b11b47b3635ed5367c58d51bcc50a811",
			"e3b8c04fa50ed966315dd2d3aa3aa278b635a6c2a8d765e9054ad671ac98fa1b",
		}},
	} {
		l := config.Load([]config.Source{{Name: name, Data: []byte(c.text)}})
		l.ResolveSecrets(func(file string) ([]byte, error) { return []byte("secret in " + file), nil })
		if errs := l.Problems.Errors(); len(errs) > 0 {
			t.Fatal(errs)
		}
		got := sums{l.Hash(), l.Fingerprint(), l.Fingerprint(pipeline.TeleportSections()...)}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
