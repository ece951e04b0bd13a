// Package state defines and reads what nodeagent keeps in /var/lib/nodeagent. Only the engine writes it.
//
// These types are a stored format. A field may be added if older versions can safely ignore it; any other
// change needs a new Format and a migration.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/desired"
)

// Record is the content of a state file. The write-ahead log (WAL) is the next Record: renaming it
// over the state file commits the transaction.
type Record struct {
	// Serial is the highest generation number given out so far.
	Serial  int         `json:"serial,omitempty"`
	Current *Generation `json:"current,omitempty"`
	// Rollback leads back to Previous, which is nil before the first generation. Once a boot has changed
	// files there is no Rollback, since the machine may be another size: Previous is rendered anew instead.
	Previous *Generation `json:"previous,omitempty"`
	Rollback *Undo       `json:"rollback,omitempty"`
	// Replaced holds those of Previous's files that have changed since, where no Rollback does. They serve if
	// Previous can no longer be rendered.
	Replaced []PathUndo `json:"replaced,omitempty"`
	// Abort undoes the transaction that wrote this record, where Rollback does not.
	Abort *Undo `json:"abort,omitempty"`
	// Pending is set from a change at boot until the services have been found healthy.
	Pending bool  `json:"pending,omitempty"`
	Hold    *Hold `json:"hold,omitempty"`
}

// Ledger returns what the current generation owns.
func (r Record) Ledger() Ledger {
	if r.Current == nil {
		return Ledger{}
	}
	return r.Current.Ledger
}

// Inputs returns what the current generation was made from.
func (r Record) Inputs() Inputs {
	if r.Current == nil {
		return Inputs{}
	}
	return r.Current.Inputs
}

// Earlier looks for what a ledger's entry describes among all that has been replaced.
func (r Record) Earlier(o Owned) (Entry, bool) {
	for _, undo := range []*Undo{r.Rollback, r.Abort, {Paths: r.Replaced}} {
		if undo == nil {
			continue
		}
		for _, u := range undo.Paths {
			// An undo's path has its links resolved.
			if !u.ModeOnly && path.Base(u.Path) == path.Base(o.Path) && u.Before.Sum() == o.Sum {
				return u.Before, true
			}
		}
	}
	return Entry{}, false
}

// Generation is one applied config.
type Generation struct {
	Number int       `json:"number,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Inputs Inputs    `json:"inputs,omitzero"`
	Ledger Ledger    `json:"ledger"`
}

// Inputs is enough to render a generation again when the files in /etc/nodeagent are broken.
type Inputs struct {
	// Hash may be shown. Fingerprint also covers the secrets, and may not.
	Hash        string   `json:"hash"`
	Fingerprint string   `json:"fingerprint"`
	Sources     []Source `json:"sources"`
	SecretFiles []Source `json:"secretFiles,omitempty"`
	// Overrides come from apply --set-secret.
	Overrides []Override `json:"overrides,omitempty"`
	// SecretsRevision names the Secrets from which a rollout took the secret files.
	SecretsRevision string `json:"secretsRevision,omitempty"`
}

// Source is a file as it was read.
type Source struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Override stands in for a secret file for as long as that file keeps the content that it had.
type Override struct {
	Source
	// Replaces is the sum of that content.
	Replaces string `json:"replaces"`
}

// Hold keeps boots from applying a config again that was rolled back.
type Hold struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// The fingerprints of the config on disk at that time: of all of it, and of Teleport's sections.
	Fingerprint         string `json:"fingerprint"`
	TeleportFingerprint string `json:"teleportFingerprint"`
}

// Ledger lists what nodeagent has taken over, and what was there before.
type Ledger struct {
	Files  []Owned  `json:"files,omitempty"`
	Edited []Edited `json:"edited,omitempty"`
	// Dirs were created by nodeagent, and go once they are empty.
	Dirs []string `json:"dirs,omitempty"`
	// Sysctls holds the values from before nodeagent.
	Sysctls []Setting `json:"sysctls,omitempty"`
	// Started units are stopped when they are no longer wanted.
	Started []string       `json:"started,omitempty"`
	Left    []Left         `json:"left,omitempty"`
	Disks   []desired.Disk `json:"disks,omitempty"`
	// Local is apart from Disks, where an older release would take it for LUN 0.
	Local []desired.LocalDir `json:"local,omitempty"`
	// NoBootWait names the units whose start a boot only queues.
	NoBootWait []string `json:"noBootWait,omitempty"`
	// Programs is empty in a ledger of the first release.
	Programs desired.Programs `json:"programs,omitzero"`
}

// Owned is a file or link that nodeagent owns whole.
type Owned struct {
	Path string `json:"path"`
	// Sum identifies what nodeagent wrote.
	Sum string `json:"sum"`
	// Display is what it wrote with the secrets redacted; empty when there are none.
	Display   []byte  `json:"display,omitempty"`
	Effects   Effects `json:"effects,omitempty"`
	EffectSum string  `json:"effectSum,omitempty"`
	Seed      bool    `json:"seed,omitempty"`
	Original  Entry   `json:"original,omitzero"`
	// Edited is set when someone else has changed the file, and the config has agreed with the result.
	Edited bool `json:"edited,omitempty"`
}

// Edited is someone else's file in which nodeagent changed some lines.
type Edited struct {
	Path     string `json:"path"`
	Original Entry  `json:"original,omitzero"`
	// Sum is that of the text without nodeagent's changes. When the text returns to it, Original returns.
	Sum string `json:"sum"`
}

// Left is a membership that nodeagent ended.
type Left struct {
	desired.Membership
	Path  string `json:"path"`
	Index int    `json:"index"`
}

// Setting is a sysctl's value.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Kind is the type of a directory entry.
type Kind string

// The kinds of entry. Special covers devices, sockets and pipes.
const (
	Absent  Kind = ""
	File    Kind = "file"
	Link    Kind = "link"
	Dir     Kind = "directory"
	Special Kind = "special file"
)

// Entry is what stands at a path.
type Entry struct {
	Kind Kind        `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	UID  int         `json:"uid,omitempty"`
	GID  int         `json:"gid,omitempty"`
	// Content is a file's bytes or a link's target.
	Content []byte `json:"content,omitempty"`
}

// Sum identifies the entry's kind and content.
func (e Entry) Sum() string { return string(e.Kind) + ":" + Sum(e.Content) }

// Sum returns the SHA-256 of data in hex.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Undo says how to take back one transaction.
type Undo struct {
	// Paths is in the order of the transaction.
	Paths   []PathUndo `json:"paths,omitempty"`
	Sysctls []Setting  `json:"sysctls,omitempty"`
	// Effects make running services read the restored files, and reverse starts and stops.
	Effects Effects `json:"effects,omitempty"`
	// QueuedEffects are the same for the side parts, and are never waited for.
	QueuedEffects []desired.Effect `json:"teleportEffects,omitempty"`
	// NoBootWait names the units whose start a boot only queues.
	NoBootWait []string `json:"noBootWait,omitempty"`
	// Stays names what cannot be taken back.
	Stays []string `json:"stays,omitempty"`
}

// PathUndo says what stood at a path.
type PathUndo struct {
	Path   string `json:"path"`
	Before Entry  `json:"before,omitzero"`
	// ModeOnly is set when only the mode was changed, so that Before has no content.
	ModeOnly bool `json:"modeOnly,omitempty"`
	// Quiet paths are bookkeeping, and are not reported.
	Quiet bool `json:"quiet,omitempty"`
	// SeedSum identifies what was written to a file that others may take over.
	SeedSum string `json:"seedSum,omitempty"`
	// Shared is set for a file that others edit too.
	Shared *TextChange `json:"shared,omitempty"`
}

// TextChange is a shared file's text before and after a transaction.
type TextChange struct {
	Before []byte `json:"before,omitempty"`
	After  []byte `json:"after,omitempty"`
}
