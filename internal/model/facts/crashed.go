package facts

// Crashed reports whether the unit has failed, or has exited and is about to be started again.
func (u UnitStatus) Crashed() bool { return u.Active == "failed" || u.Sub == "auto-restart" }
