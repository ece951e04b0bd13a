package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/engine"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/model/buildinfo"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// publish ends a run that may have changed the machine: it stores the report, writes the journal's
// record, and releases the lock.
func (r *run) publish(err error) *report.Run {
	defer r.engine.Close()
	r.stamp(err)
	a := r.agent
	// What stands in the state directory is only replaced under its lock, and a refusal touches nothing.
	mayStore := r.engine.Locked() && r.Outcome != report.Refused
	if mayStore && (r.Outcome != report.Unchanged || r.lastRunFailed()) {
		r.store(report.LastChange, r.Run)
	}
	if a.Live != nil && fault.CodeOf(err) != fault.Locked {
		r.store(report.ThisBoot, r.Run)
		r.queueReport()
	}
	r.journal()
	return r.Run
}

// queueReport also follows a run that has dropped report.node, so that the Node loses what would go stale.
func (r *run) queueReport() {
	a := r.agent
	if a.QueueReport == nil || r.engine.Mode() == engine.Early || !r.reported && !a.Reports() {
		return
	}
	if err := a.QueueReport(); err != nil {
		r.warn(fault.NotReported, err.Error())
	}
}

func (r *run) stamp(err error) {
	r.end(err)
	r.Version = buildinfo.Get().Version
	r.User = who()
	r.Started = r.began.UTC().Truncate(time.Millisecond)
	r.Millis = millis(time.Since(r.began))
}

func (r *run) lastRunFailed() bool {
	last := report.Read(r.agent.Root, report.LastChange)
	return last != nil && last.Error != nil
}

func (r *run) store(name string, value any) {
	content, err := json.Marshal(value)
	if err == nil {
		err = r.engine.WriteScratch(name, append(content, '\n'))
	}
	if err != nil && r.Error == nil {
		r.warn(fault.CodeOf(err), err.Error())
	}
}

func (r *run) journal() {
	if r.agent.Journal == nil {
		return
	}
	var changed []string
	for _, c := range r.Changes {
		changed = append(changed, c.Name)
	}
	fields := map[string]string{
		"NODEAGENT_COMMAND":     r.Command,
		"NODEAGENT_OUTCOME":     string(r.Outcome),
		"NODEAGENT_USER":        r.User,
		"NODEAGENT_VERSION":     r.Version,
		"NODEAGENT_CONFIG_HASH": r.ConfigHash,
		"NODEAGENT_GENERATION":  strconv.Itoa(r.Generation),
		"NODEAGENT_CHANGED":     strings.Join(changed, "\n"),
	}
	message := fmt.Sprintf("%s by %s: %s", r.Command, r.User, r.Outcome)
	if r.Error != nil {
		fields["NODEAGENT_ERROR_CODE"] = string(r.Error.Code)
		fields["NODEAGENT_ERROR"] = r.Error.Message
		message += " (" + string(r.Error.Code) + ")"
	}
	r.agent.Journal(r.Error != nil, message, fields)
}

// who names the person or unit behind a run, as far as the environment tells. The journal adds the
// fields that cannot be forged, such as _UID and _AUDIT_LOGINUID.
func who() string {
	for _, name := range []string{"NODEAGENT_USER", "SSH_TELEPORT_USER", "SUDO_USER"} {
		if user := os.Getenv(name); user != "" {
			return charset.Collapse(user)
		}
	}
	user := charset.Collapse(os.Getenv("USER"))
	// Newer versions of systemd, such as 257, give USER=root to every unit that names no user.
	if os.Getenv("INVOCATION_ID") != "" && (user == "" || user == "root") {
		return "systemd"
	}
	return cmp.Or(user, "uid "+strconv.Itoa(os.Getuid()))
}
