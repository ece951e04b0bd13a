package hardening

import (
	"path"

	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// warnOverridden names the files that undo a setting whenever systemd-sysctl runs after nodeagent.
func warnOverridden(sysctls []sysctl, all sysctlconf.Config, r diag.Report) {
	for _, s := range sysctls {
		winner, ok := all.Winner(s.key)
		if s.floor || !ok || winner.Value == s.value {
			continue
		}
		at, consequence := r, ""
		if s.spelling != "" {
			at = r.At(s.spelling)
		}
		if s.kubelet {
			consequence = ", and the kubelet does not start with that"
		}
		at.Warnf("%s:%d sorts later and wins: it sets %s to %q instead of %q%s",
			winner.File, winner.Line, s.key, winner.Value, s.value, consequence).
			Hintf("remove that line, or give the file a name that sorts before %s", path.Base(sysctlconf.File))
	}
}

// warnStrictFiles names other people's files that give Cilium's interfaces strict reverse-path filtering.
func warnStrictFiles(all sysctlconf.Config, r diag.Report) {
	warned := map[string]bool{sysctlconf.File: true}
	for _, device := range []string{"all", "default", "cilium_host", "lxc_health"} {
		winner, ok := all.Winner("net.ipv4.conf." + device + ".rp_filter")
		if !ok || winner.Value != "1" || warned[winner.File] {
			continue
		}
		warned[winner.File] = true
		r.Warnf("%s:%d sets %s to 1, and strict reverse-path filtering drops Cilium's traffic", winner.File, winner.Line, winner.Key).
			Hintf("if the cluster runs Cilium, set it to 0 in a file that sorts later")
	}
}
