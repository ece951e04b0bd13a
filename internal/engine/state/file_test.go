package state

import (
	"reflect"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/model/fault"
)

func FuzzDecode(f *testing.F) {
	f.Add(Encode(Record{Serial: 3, Current: &Generation{Ledger: Ledger{Files: []Owned{{Path: "/etc/x", Original: Entry{Kind: File, Content: []byte("hunter2")}}}}}}))
	f.Add([]byte(`{"format":2}`))
	f.Add([]byte(`{"format":1,"record":{"serial":"hunter2"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The second input carries a right checksum, so that the record's own parser is reached.
		for _, input := range [][]byte{data, wrap(data)} {
			r, err := Decode(input)
			if err != nil {
				if code := fault.CodeOf(err); code != fault.StateDamaged && code != fault.StateTooNew || strings.Contains(err.Error(), "hunter2") {
					t.Fatalf("%s: %v", code, err)
				}
				continue
			}
			if again, err := Decode(Encode(r)); err != nil || !reflect.DeepEqual(Encode(again), Encode(r)) {
				t.Fatalf("a record does not survive being written: %v", err)
			}
		}
	})
}
