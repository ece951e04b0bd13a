package live

import (
	"os"
	"syscall"

	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// Enter makes dir this process's root. In a privileged pod that has the host's namespaces and its files at dir,
// nodeagent then works as it does on the host.
func Enter(dir string) error {
	err := syscall.Chroot(dir)
	if err == nil {
		err = os.Chdir("/")
	}
	if err != nil {
		return fault.New(fault.NotRoot, "cannot enter the node at %s: %w", dir, err)
	}
	return nil
}
