package facts

// UnitStatus is a unit's state in systemd's words.
type UnitStatus struct {
	Name   string `json:"name"`
	Load   string `json:"load"`
	Active string `json:"active"`
	Sub    string `json:"sub"`
	// Job is the type of the queued job, such as "start", or empty.
	Job string `json:"job,omitempty"`
}

// Up reports whether the unit has started, and has not stopped since.
func (u UnitStatus) Up() bool { return u.Active == "active" || u.Active == "reloading" }

// Running reports whether the unit has a process that has read its files, or is about to get another
// after a crash.
func (u UnitStatus) Running() bool { return u.Up() || u.Active == "activating" }

// Crashed reports whether the unit has failed, or has exited and is about to be started again.
func (u UnitStatus) Crashed() bool { return u.Active == "failed" || u.Sub == "auto-restart" }
