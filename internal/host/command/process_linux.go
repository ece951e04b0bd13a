package command

import "syscall"

// processAttributes ties the program's life to ours, so that the next run never races an orphaned mkfs.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
