package state

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

func TestTheFirstReleaseReadsOnlyActionsThatItKnows(t *testing.T) {
	restart := desired.Effect{Action: desired.Restart, Unit: desired.Containerd}
	effects := []desired.Effect{{Action: desired.UpdateTrust}, restart}
	record := Record{Current: &Generation{Ledger: Ledger{Files: []Owned{{Effects: effects}}}}, Rollback: &Undo{Effects: effects}}
	stored := Encode(record)
	if back, err := Decode(stored); err != nil || !reflect.DeepEqual(back, record) {
		t.Errorf("read back %+v, %v", back, err)
	}

	type plain struct{ Effects []desired.Effect }
	var old struct {
		Record struct {
			Current  struct{ Ledger struct{ Files []plain } }
			Rollback plain
		}
	}
	if err := json.Unmarshal(stored, &old); err != nil {
		t.Fatal(err)
	}
	for _, got := range []plain{old.Record.Rollback, old.Record.Current.Ledger.Files[0]} {
		if !slices.Equal(got.Effects, []desired.Effect{{Action: desired.DaemonReload}, restart}) {
			t.Errorf("the first release reads %v", got.Effects)
		}
	}
}
