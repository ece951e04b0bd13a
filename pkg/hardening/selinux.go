package hardening

import (
	"regexp"

	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/diag"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

func renderSELinux(mode string, f facts.Facts, out *desired.State, r diag.Report) {
	if mode == "" {
		return
	}
	if mode != "permissive" && mode != "enforcing" {
		r.Errorf("%q is not an SELinux mode", mode).Suggest(mode, []string{"permissive", "enforcing"})
		return
	}
	old, ok := f.File(paths.SELinuxConfig)
	if !ok {
		if f.Live {
			// Enforcing without a policy stops the next boot.
			r.Warnf("this image has no %s, so SELinux is left alone", paths.SELinuxConfig).Hintf("remove hardening.selinux")
			return
		}
		old = []byte("SELINUXTYPE=mcs\n") // Flatcar's policy
	}
	out.Files = append(out.Files, desired.File{Path: paths.SELinuxConfig, Mode: 0o644, Content: withSELinuxMode(old, mode)})

	// systemd read that file before nodeagent ran, so this boot's mode is set in the kernel.
	enforce := desired.Sysctl{Key: desired.SELinuxEnforce, Value: "0", Optional: true}
	if mode == "enforcing" {
		enforce.Value = "1"
	}
	switch {
	case !f.Live || f.Exists(facts.SELinuxPolicy):
		out.Sysctls = append(out.Sysctls, enforce)
	case mode == "enforcing":
		r.Warnf("SELinux is not enforcing, because the kernel has loaded no policy").
			Hintf("reboot if %s had it disabled; otherwise look for selinux=0 on the kernel's command line", paths.SELinuxConfig)
	}
}

// withSELinuxMode keeps every other line, since the image knows the name of its policy.
func withSELinuxMode(config []byte, mode string) []byte {
	setting := []byte("SELINUX=" + mode + "\n")
	line := regexp.MustCompile(`(?m)^[^\S\n]*SELINUX=.*\n?`)
	if !line.Match(config) {
		return append(setting, config...)
	}
	return line.ReplaceAllLiteral(config, setting)
}
