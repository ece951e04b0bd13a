package desired

// Action is what is done to a unit.
type Action string

// Restart, Reload and Hangup pass over a unit that is not running: it reads its files when it starts.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Restart Action = "restart"
	Reload  Action = "reload"
	Hangup  Action = "hangup"
	// These have no unit.
	DaemonReload   Action = "daemon-reload"
	LoadAuditRules Action = "load-audit-rules"
	// UpdateTrust makes the system's CA bundle and hash links agree with nodeagent's certificate files.
	UpdateTrust Action = "update-trust"
)

// Effect is one action on a running node.
type Effect struct {
	Action Action `json:"action"`
	Unit   string `json:"unit,omitempty"`
}

// String spells the effect for people.
func (e Effect) String() string {
	switch e.Action {
	case DaemonReload:
		return "reload systemd's units"
	case LoadAuditRules:
		return "load the audit rules"
	case UpdateTrust:
		return "update the system's CA bundle"
	case Hangup:
		return "reload " + e.Unit
	}
	return string(e.Action) + " " + e.Unit
}
