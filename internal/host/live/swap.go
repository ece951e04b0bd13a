package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/host/swapfile"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// swapTimeout is for all steps together. Only swapoff is ever slow, and one that is killed leaves the swap on.
const swapTimeout = 60 * time.Second

// setSwap brings the swap file to a value of desired.SwapSize, from whatever state a crash has left it in.
func (n *Node) setSwap(value string) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), swapTimeout, fmt.Errorf("no result after %s", swapTimeout))
	defer cancel()
	size, off := strings.CutSuffix(value, desired.SwapOff)
	bytes, err := quantity.Count(size)
	if err == nil {
		err = n.resizeSwap(ctx, bytes, bytes > 0 && !off)
	}
	if err == nil {
		return nil
	}
	code := fault.CodeOf(err)
	if code == fault.Internal {
		code = fault.Swap
	}
	return fault.New(code, "cannot set the size of %s to %s: %w", desired.SwapFile, size, err)
}

func (n *Node) resizeSwap(ctx context.Context, bytes int64, on bool) error {
	have, err := swapfile.Read(n.root)
	if err != nil {
		return fault.FromOS(err)
	}
	name, err := swapfile.Path(n.root)
	if err != nil {
		return fault.FromOS(err)
	}
	file := n.root.Host(name)
	if err := checkSpace(ctx, path.Dir(file), bytes-have.Bytes); err != nil {
		return err
	}
	resize := have.Bytes != bytes || bytes == 0
	if have.On && (resize || !on) {
		if err := n.swapOff(ctx, file, have); err != nil {
			return err
		}
		have.On = false
	}
	if have.Exists && resize {
		if err := os.Remove(file); err != nil {
			return fault.FromOS(err)
		}
		have.Exists = false
	}
	if bytes == 0 || have.On {
		return nil
	}
	if !have.Exists {
		if err := createPrivate(file); err != nil {
			return err
		}
	}
	// A file of the right size is prepared again too: that is quick, and a crash may have come halfway.
	steps := [][]string{{"fallocate", "--length", strconv.FormatInt(bytes, 10), file}, {"mkswap", file}}
	if on {
		steps = append(steps, []string{"swapon", file})
	}
	for _, step := range steps {
		if _, err := n.run(ctx, swapTimeout, step[0], step[1:]...); err != nil {
			if left := os.Remove(file); left != nil && !tree.Absent(left) { // a file that serves nothing must not fill the disk
				return fmt.Errorf("%w; %w", err, left)
			}
			return err
		}
	}
	return nil
}

// checkSpace comes first, so that the old swap stays on if the new cannot be had.
func checkSpace(ctx context.Context, dir string, more int64) error {
	if more <= 0 {
		return nil
	}
	usage, err := disk.UsageWithContext(ctx, dir)
	if err != nil {
		return fault.FromOS(err)
	}
	if usage.Free < uint64(more) {
		return fault.New(fault.NoSpace, "it needs %s more, and only %s is free", mebibytes(more), mebibytes(int64(usage.Free)))
	}
	return nil
}

// swapOff does not try what would have the kernel kill pods for memory.
func (n *Node) swapOff(ctx context.Context, file string, have facts.SwapFile) error {
	if have.UsedBytes > 0 {
		stat, err := mem.VirtualMemoryWithContext(context.WithValue(ctx, common.EnvKey, common.EnvMap{common.HostProcEnvKey: n.root.Host("/proc")}))
		if err != nil {
			return err
		}
		if uint64(have.UsedBytes) > stat.Available {
			return fmt.Errorf("it holds %s, and only %s of memory is available to take that back", mebibytes(have.UsedBytes), mebibytes(int64(stat.Available)))
		}
	}
	_, err := n.run(ctx, swapTimeout, "swapoff", file)
	return err
}

// createPrivate makes an empty file that only root can read, since it will hold any process's secrets.
func createPrivate(file string) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fault.New(fault.PathConflict, "something other than a file is in its place")
	} else if err != nil {
		return fault.FromOS(err)
	}
	return fault.FromOS(f.Close())
}

func mebibytes(n int64) string { return strconv.FormatInt(n>>20, 10) + "Mi" }
