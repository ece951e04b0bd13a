package engine

import (
	"time"

	"github.com/nodeagent/nodeagent/internal/engine/state"
	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Part is a share of the machine that has a ledger and a lock of its own.
//
// The first part of an engine is the main part. It has the generations, the kernel's settings, the disks and
// the services. The others are side parts, which hold files and units. A side part changes within the main
// part's transaction or, in mode Early, within one of its own. Its effects are only queued, after the commit,
// since they may end the very session that nodeagent runs in.
type Part struct {
	Files state.Files
	// Services are in the order in which they start.
	Services []Service
	// Marks recognise the part's files when its ledger is lost. Witness is a file that only a run of nodeagent's
	// leaves, so that without a state it shows that there was one.
	Marks   []Mark
	Witness Mark
}

// Service is a unit whose health decides whether a change stays. It is ordered after nodeagent.service, so a
// boot never waits for it.
type Service struct {
	Unit string
	// NeedsFile, if set, is a file without which the service is not expected to run.
	NeedsFile string
	// Settle is how long it must stay healthy.
	Settle time.Duration
	// It is also checked after a change to one of these, although it is not restarted.
	NeedsUnits, NeedsSysctls []string
}

// Target is the desired state of each part. A part that it lacks is left as it is.
type Target map[*Part]*desired.State

// part is a Part with its state as it was read.
type part struct {
	*Part
	state.Loaded
}

// Mode says on what occasion the engine runs.
type Mode int

const (
	// Manual is a command on a running node. It waits for each service that it restarts, and ends a hold.
	Manual Mode = iota
	// Boot runs in a unit that the services are ordered after. A change stays pending until Confirm.
	Boot
	// Fallback is a Boot that applies the current generation's config again, and so keeps a hold.
	Fallback
	// Amend adds to the current generation, so that rollback still leads to the one before. It keeps a hold.
	Amend
	// Early is a Boot of the side part Options.Only. It leaves the other parts' locks and state alone, and
	// nothing that is wrong with them stops it.
	Early
)

// AtBoot reports whether other units wait for a run in this mode.
func (m Mode) AtBoot() bool { return m == Boot || m == Fallback || m == Early }
