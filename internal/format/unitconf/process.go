package unitconf

import (
	"path"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/nodefiles"
)

// Process is a running program.
type Process struct {
	// Dir is its directory in /proc.
	Dir string
	// Args lacks the program's name, and no file is known for them.
	Args []Value
}

// Running returns the service's process of the service's own name. It looks only in the unit's cgroup,
// because a pod may run a kubelet or a containerd too.
func Running(root nodefiles.Reader, service string) (Process, bool) {
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd"} {
		slices, _ := root.Glob(hierarchy + "/*.slice")
		for _, slice := range slices {
			pids, _ := root.ReadFile(slice + "/" + service + "/cgroup.procs")
			for pid := range strings.FieldsSeq(string(pids)) {
				if p, ok := process(root, "/proc/"+pid, strings.TrimSuffix(service, ".service")); ok {
					return p, true
				}
			}
		}
	}
	return Process{}, false
}

// Find returns a process of that name, wherever it runs.
func Find(root nodefiles.Reader, program string) (Process, bool) {
	dirs, _ := root.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if p, ok := process(root, dir, program); ok {
			return p, true
		}
	}
	return Process{}, false
}

func process(root nodefiles.Reader, dir, program string) (Process, bool) {
	// The name comes first, since reading a command line blocks on a process that is stuck in the kernel.
	if name, _ := root.ReadFile(dir + "/comm"); strings.TrimSpace(string(name)) != program {
		return Process{}, false
	}
	line, _ := root.ReadFile(dir + "/cmdline")
	args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	p := Process{Dir: dir}
	for _, arg := range args[1:] {
		p.Args = append(p.Args, Value{Text: arg})
	}
	return p, path.Base(args[0]) == program
}
