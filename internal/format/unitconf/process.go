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

// Running returns the service's process of the service's own name, or nil. It looks only in the unit's cgroup,
// because a pod may run a kubelet or a containerd too.
func Running(root nodefiles.Reader, service string) *Process {
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd"} {
		slices, _ := root.Glob(hierarchy + "/*.slice")
		for _, slice := range slices {
			pids, _ := root.ReadFile(slice + "/" + service + "/cgroup.procs")
			for pid := range strings.FieldsSeq(string(pids)) {
				if p := process(root, "/proc/"+pid, strings.TrimSuffix(service, ".service")); p != nil {
					return p
				}
			}
		}
	}
	return nil
}

// Find returns a process of that name, wherever it runs, or nil.
func Find(root nodefiles.Reader, program string) *Process {
	dirs, _ := root.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if p := process(root, dir, program); p != nil {
			return p
		}
	}
	return nil
}

func process(root nodefiles.Reader, dir, program string) *Process {
	// The name comes first, since reading a command line blocks on a process that is stuck in the kernel.
	if name, _ := root.ReadFile(dir + "/comm"); strings.TrimSpace(string(name)) != program {
		return nil
	}
	line, _ := root.ReadFile(dir + "/cmdline")
	args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	if path.Base(args[0]) != program {
		return nil
	}
	p := &Process{Dir: dir}
	for _, arg := range args[1:] {
		p.Args = append(p.Args, Value{Text: arg})
	}
	return p
}
