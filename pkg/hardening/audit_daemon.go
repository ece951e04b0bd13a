package hardening

import (
	"cmp"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

const (
	defaultLogSizeMB = 50
	defaultLogFiles  = 5
	maxLogSizeMB     = 100_000
	maxLogFiles      = 999 // auditd's limit; with fewer than two it never rotates
)

// auditdConfig uses only keywords that audit 3.0 to 4.0 all know: an unknown one stops auditd. A full disk
// pauses the log, and never halts the node.
const auditdConfig = `log_file = /var/log/audit/audit.log
log_format = ENRICHED
flush = INCREMENTAL_ASYNC
freq = 50
max_log_file = %d
num_logs = %d
max_log_file_action = ROTATE
space_left = 75
space_left_action = SYSLOG
admin_space_left = 50
admin_space_left_action = SUSPEND
disk_full_action = SUSPEND
disk_error_action = SUSPEND
plugin_dir = /etc/audit/plugins.d
`

func (a Audit) daemonConfig(r diag.Report) desired.File {
	size, files := cmp.Or(a.MaxLogSizeMB, defaultLogSizeMB), cmp.Or(a.MaxLogFiles, defaultLogFiles)
	if size < 1 || size > maxLogSizeMB {
		r.At("maxLogSizeMB").Errorf("%d is not from 1 to %d", size, maxLogSizeMB).Hintf("the unit is megabytes")
	}
	if files < 2 || files > maxLogFiles {
		r.At("maxLogFiles").Errorf("%d is not from 2 to %d", files, maxLogFiles).Hintf("auditd needs two files to rotate its log")
	}
	content := fmt.Appendf([]byte(desired.Header), auditdConfig, size, files)
	// auditd refuses a restart, and reads its config again on SIGHUP.
	return desired.File{Path: paths.AuditdConfig, Mode: 0o640, Content: content, Effects: []desired.Effect{{Action: desired.Hangup, Unit: desired.Auditd}}}
}
