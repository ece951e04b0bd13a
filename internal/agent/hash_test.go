package agent_test

import (
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Release 1 took @shared-proxy for an image's digest, and so hashed the password. The sums below are its own.
func sharedProxy(password string) string {
	return `proxy: {https: "http://user:` + password + `@shared-proxy.invalid:3128"}` + "\n"
}

func (v *vm) editState(edit func(*state.Record)) {
	record := v.Record()
	edit(&record)
	v.write(state.Node.State, string(state.Encode(record)))
}

func TestAHoldOfRelease1OutlivesANewHash(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(sharedProxy("first-pw"))
		v.editState(func(r *state.Record) {
			r.Current.Inputs.Hash = "245a4053acf8"
			r.Current.Inputs.Fingerprint = "1d52deee0c9fb6a710d3189b462a67340177dc6f7bd7c0608710bc5f795b6fc1"
			r.Hold = &state.Hold{
				Fingerprint:         "a2668376bbf0930a04a946f2db449da0ef5c601c580be44d94e4206e300b0fd4",
				TeleportFingerprint: "20e1e7ca2b185b8cb2a609490468227f928cddec609668631b3e0d4aaa336297",
			}
		})
		v.configure(sharedProxy("second-pw"))
		if n := v.Snapshot(t.Context(), agent.FilesOnly); n.State.ConfigHash != n.OnDisk.Plan.ConfigHash {
			t.Errorf("only the password differs, but the hashes are %s and %s", n.State.ConfigHash, n.OnDisk.Plan.ConfigHash)
		}
		v.boot()
		v.wantIn(paths.ProxyEnv, "first-pw")
		if v.Record().Hold == nil {
			t.Error("the hold has ended")
		}
	})
}

func TestARotationDuringAHoldOfRelease1(t *testing.T) {
	onVM(t, func(t *testing.T, v *vm) {
		v.join(mirror + sharedProxy("first-pw"))
		v.write(passwordFile, "second-password")
		v.want(v.apply(), report.Changed, "")
		v.rollback()
		v.editState(func(r *state.Record) { r.Current.Inputs.Hash = "245a4053acf8" })
		v.want(v.Apply(t.Context(), newPassword("rotated")), report.Changed, "")
	})
}
