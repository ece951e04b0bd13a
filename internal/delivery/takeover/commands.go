package takeover

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodeagent/nodeagent/internal/delivery/kubeadmspec"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/modprobeconf"
	"github.com/nodeagent/nodeagent/internal/format/shell"
	"github.com/nodeagent/nodeagent/internal/format/sysctlconf"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/paths"
	"github.com/nodeagent/nodeagent/systemd"
)

const hostsJob = "nodeagent points the API server's name at this node"

// neutralPrograms do nothing worth keeping, unless they write a file.
var neutralPrograms = []string{"", "[", "test", "true", ":", "set", "exit", "sleep", "echo", "printf", "cat", "grep", "tee", "sync"}

// changesContainerd matches what a restart of containerd may be there for.
var changesContainerd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`containerd|ca-certificates|ca-trust|\.sh\b`) })

// commandContext is what stands around a command.
type commandContext struct {
	// restartNeeded is set once an earlier command may have changed what containerd reads.
	restartNeeded bool
	// exportsNeeded is set if later commands would not get our proxy settings.
	exportsNeeded bool
	// inScript keeps a script from being followed into another.
	inScript bool
}

func (s *search) findCommands() {
	// Under cloud-init the operator's commands run before ours has exported the proxy.
	context := commandContext{exportsNeeded: !s.spec.Ignition}
	for _, c := range s.spec.Commands {
		overlap, ok := combine(s.judgeScript(c.Text, context))
		if ok {
			overlap.Node = c.Node
			overlap.What = describeCommand(c)
			overlap.Guess = true
			s.add(overlap)
		}
		if !s.isGone(c.Node) && changesContainerd().MatchString(c.Text) {
			context.restartNeeded = true
		}
	}
}

// describeCommand leaves out the arguments, unless they are sure to hold no secret.
func describeCommand(c kubeadmspec.Command) string {
	for _, call := range shell.Calls(c.Text) {
		switch {
		case call.Program == "", call.Program == "[", call.Program == "test", strings.Contains(call.Word, "$"), slices.Equal(call.Args, []string{"daemon-reload"}):
		case call.Program == "systemctl":
			return "the command `systemctl " + strings.Join(call.Operands()[:min(2, len(call.Operands()))], " ") + "` in " + c.List
		case call.Program == "export" && len(call.Args) > 0:
			name, _, _ := strings.Cut(call.Args[0], "=")
			return "the command `export " + name + "=…` in " + c.List
		default:
			return "the command `" + call.Program + " …` in " + c.List
		}
	}
	return "a command in " + c.List
}

func (s *search) judgeScript(script string, context commandContext) []Overlap {
	var parts []Overlap
	for _, c := range shell.Calls(script) {
		parts = append(parts, s.judgeCall(c, script, context)...)
	}
	return parts
}

func (s *search) judgeCall(c shell.Call, script string, context commandContext) []Overlap {
	if overlap, ok := s.judgeSetup(c, script); ok {
		return []Overlap{overlap}
	}
	var parts []Overlap
	for _, file := range c.Writes {
		parts = append(parts, s.judgeWrite(c, file, script))
	}
	if len(c.ChangedFiles()) > 0 { // that is all that such a program does
		return parts
	}
	return append(parts, s.judgeProgram(c, context)...)
}

func (s *search) judgeProgram(c shell.Call, context commandContext) []Overlap {
	operands := c.Operands()
	switch {
	case slices.Contains(neutralPrograms, c.Program):
		return []Overlap{noWork}
	case c.Word == systemd.Binary && len(operands) > 0 && operands[0] == "hook":
		return []Overlap{{Why: "inject adds nodeagent's own commands"}}
	case c.Program == "export" && !context.exportsNeeded && !context.inScript:
		return []Overlap{s.judgeEnvironment(c.Args, false)}
	case c.Program == "systemctl" && len(operands) > 0:
		return s.judgeSystemctl(operands[0], operands[1:], context)
	case c.Program == "gpasswd" && len(c.Args) == 3 && c.Args[0] == "-d" && slices.Contains(s.compiled.Node.LeaveGroups, desired.Membership{User: c.Args[1], Group: c.Args[2]}):
		return []Overlap{{Why: "nodeagent takes " + c.Args[1] + " out of its groups"}}
	case c.Program == "modprobe" && len(c.Args) == 1 && s.denies(c.Args[0]):
		return []Overlap{{Why: "it would fail, since nodeagent denies that module", Conflict: true, Loss: lose("the module " + c.Args[0])}}
	case c.Program == "sysctl":
		return []Overlap{s.judgeSysctlCall(operands)}
	case (c.Program == "mkdir" || c.Program == "chmod") && s.areOurDirs(operands):
		return []Overlap{{Why: "nodeagent makes " + operands[len(operands)-1]}}
	case s.privateAPI && strings.Contains(strings.NewReplacer("_", "", "-", "").Replace(c.Program), "etchosts"):
		return []Overlap{{Why: hostsJob}}
	case !context.inScript:
		if i := slices.IndexFunc(s.spec.Files, func(f kubeadmspec.File) bool { return f.Path == c.Word }); i >= 0 {
			context.inScript = true
			if parts := s.judgeScript(string(s.spec.Files[i].Content), context); len(parts) > 0 { // else it is unseen, or no shell
				return parts
			}
		}
	}
	return []Overlap{otherWork}
}

func (j *Jobs) denies(module string) bool {
	return slices.ContainsFunc(j.loaded.Config.Hardening.DenyModules, func(denied string) bool {
		return modprobeconf.Canonical(denied) == modprobeconf.Canonical(module)
	})
}

// areOurDirs passes over a mode, which is the only operand that is no path.
func (s *search) areOurDirs(operands []string) bool {
	others := slices.DeleteFunc(slices.Clone(operands), func(o string) bool { return slices.Contains(s.dirs, o) })
	return len(others) < len(operands) && !slices.ContainsFunc(others, func(o string) bool { return strings.Trim(o, "01234567") != "" })
}

var ipv4Address = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(?:\.\d+){3}`) })

func addsOnlyAPIServer(script string) bool {
	return slices.Equal(slices.Compact(ipv4Address().FindAllString(script, -1)), []string{"127.0.0.1"}) && strings.Contains(strings.ToLower(script), "api")
}

// editsOnlyPauseImage is true of a sed that names no other flag of the kubelet's.
func editsOnlyPauseImage(c shell.Call) bool {
	text := strings.ReplaceAll(strings.Join(c.Operands(), " "), "--pod-infra-container-image", "")
	return c.Program == "sed" && strings.Contains(text, "pause") && !strings.Contains(text, "--")
}

func (s *search) judgeWrite(c shell.Call, file, script string) Overlap {
	switch {
	case file == "/dev/null":
		return noWork
	case s.owns(file):
		return Overlap{Why: "it changes " + file + ", which nodeagent writes", Conflict: true, Loss: lose("what it wrote to " + file)}
	case file == desired.HostsFile && s.privateAPI && addsOnlyAPIServer(script):
		return Overlap{Why: hostsJob}
	case slices.Contains([]string{paths.KubeletSysconfig, paths.KubeletDefaults}, file) && editsOnlyPauseImage(c):
		return Overlap{Why: "nodeagent sets the pause image"}
	}
	return otherWork
}

func (s *search) judgeSystemctl(verb string, units []string, context commandContext) []Overlap {
	if verb == "daemon-reload" {
		return []Overlap{noWork}
	}
	parts := make([]Overlap, len(units))
	for i, name := range units {
		if path.Ext(name) == "" {
			name += ".service"
		}
		starts := slices.Contains([]string{"start", "restart", "enable", "unmask"}, verb)
		stops := slices.Contains([]string{"stop", "disable", "mask"}, verb)
		enabled := s.loaded.Config.Units[name].Enabled
		switch {
		case slices.Contains(s.goneUnits, name):
			parts[i] = Overlap{Why: "it would fail without " + name}
		case s.isTimeDaemon(name) && verb == "restart":
			parts[i] = Overlap{Why: clockJob}
		case enabled != nil && (*enabled && stops || !*enabled && starts && verb != "unmask"):
			parts[i] = Overlap{Why: "it overrides units." + name + ".enabled", Conflict: true, Loss: change("whether " + name + " runs")}
		case enabled != nil && (verb == "enable" || verb == "disable"): // a start stays, since kubeadm waits for it
			parts[i] = Overlap{Why: "the config's units have " + name}
		case verb == "restart" && name == desired.Containerd && !context.restartNeeded && !context.inScript:
			parts[i] = Overlap{Why: "nodeagent starts containerd with its config in place"}
		case starts && s.units[name].Masked:
			parts[i] = Overlap{Why: "it starts " + name + ", which nodeagent masks", Conflict: true, Loss: lose(name)}
		case stops && s.runs(name):
			parts[i] = Overlap{Why: "it stops " + name + ", which nodeagent runs", Conflict: true}
		case starts && s.runs(name):
			parts[i] = Overlap{Why: "nodeagent starts " + name}
		default:
			parts[i] = otherWork
		}
	}
	return parts
}

func (s *search) judgeSysctlCall(operands []string) Overlap {
	theirs := settings{}
	for _, operand := range operands {
		key, value, assigns := strings.Cut(operand, "=")
		if !assigns {
			return otherWork
		}
		theirs[sysctlconf.Canonical(key)] = charset.Collapse(value)
	}
	switch loss := theirs.minus(s.ourSysctls(theirs)); {
	case len(loss.Changed) > 0:
		return Overlap{Why: "it overrides " + strings.Join(loss.Changed, ", "), Conflict: true, Loss: loss}
	case len(theirs) > 0 && len(loss.Missing) == 0:
		return Overlap{Why: "nodeagent sets the sysctls"}
	}
	return otherWork
}
