package state

import (
	"encoding/json"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Format is the version of the files in Home.
const Format = 1

// Home holds the state, for root alone: it includes the secrets of two generations.
const Home = paths.StateDir

// Files names the files of one part.
type Files struct {
	State string
	// WAL is the write-ahead log: the next State, while a transaction is open.
	WAL string
	// Copy stands in for a State that is damaged or gone.
	Copy string
}

// Teleport has files of its own, so that it never waits for the rest of the node.
var (
	Node     = Files{State: Home + "/state.json", WAL: Home + "/journal.json", Copy: Home + "/state-copy.json"}
	Teleport = Files{State: Home + "/teleport-state.json", WAL: Home + "/teleport-journal.json", Copy: Home + "/teleport-state-copy.json"}
)

// Encode returns a state file: the record inside an envelope with the format and a checksum.
func Encode(r Record) []byte {
	body, err := json.Marshal(r)
	if err != nil {
		panic(err) // a Record holds nothing that JSON cannot
	}
	return wrap(body)
}

func wrap(body []byte) []byte {
	return fmt.Appendf(nil, `{"format":%d,"sha256":%q,"record":%s}`+"\n", Format, Sum(body), body)
}

// Decode reads what Encode wrote. Its errors quote nothing from the file, which holds secrets.
func Decode(data []byte) (Record, error) {
	var envelope struct {
		Format int
		SHA256 string
		Record json.RawMessage
	}
	var r Record
	switch err := json.Unmarshal(data, &envelope); {
	case envelope.Format > Format: // its other fields may have any shape
		return Record{}, fault.New(fault.StateTooNew, "it has format %d, and this nodeagent reads up to %d", envelope.Format, Format)
	case err != nil:
		return Record{}, fault.New(fault.StateDamaged, "it is not a whole JSON document")
	case envelope.Format != Format || envelope.SHA256 != Sum(envelope.Record):
		return Record{}, fault.New(fault.StateDamaged, "its checksum does not match")
	case json.Unmarshal(envelope.Record, &r) != nil:
		return Record{}, fault.New(fault.StateDamaged, "its record has the wrong shape")
	}
	return r, nil
}

// Read returns the record in one file. A missing file is not found, and no error.
func Read(root tree.Root, name string) (r Record, found bool, err error) {
	data, err := root.ReadFile(name)
	if tree.Absent(err) {
		return Record{}, false, nil
	}
	if err != nil {
		return Record{}, false, fault.FromOS(err)
	}
	if r, err = Decode(data); err != nil {
		return Record{}, true, fault.New(fault.CodeOf(err), "cannot use %s: %w", name, err)
	}
	return r, true, nil
}

// Loaded is the state of one part as it was found.
type Loaded struct {
	// Record comes from the copy, or is empty, when the state file is damaged.
	Record Record
	// WAL is that of a transaction that is under way or was cut short.
	WAL *Record
	// StateDamage and WALDamage say why a file could not be used.
	StateDamage, WALDamage error
}

// Load reads the state and the WAL. Damage is no error, but a newer format is.
func Load(root tree.Root, files Files) (Loaded, error) {
	var l Loaded
	record, found, err := Read(root, files.State)
	switch l.Record = record; {
	case damaged(err):
		l.StateDamage = err
		l.Record, _, _ = Read(root, files.Copy) // a bad copy leaves the record empty
	case err != nil:
		return l, err
	case !found:
		if l.Record, _, _ = Read(root, files.Copy); l.Record.Current != nil {
			l.StateDamage = fault.New(fault.StateDamaged, "%s is missing", files.State)
		}
	}
	switch wal, found, err := Read(root, files.WAL); {
	case damaged(err):
		l.WALDamage = err
	case err != nil:
		return l, err
	case found:
		l.WAL = &wal
	}
	return l, nil
}

func damaged(err error) bool { return fault.CodeOf(err) == fault.StateDamaged }
