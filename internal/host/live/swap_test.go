package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/host/command"
	"github.com/nodeagent/nodeagent/internal/host/swapfile"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// swapRig stands in for the tools. Its swapon and swapoff only edit the tree's /proc/swaps.
type swapRig struct {
	*Node
	t   *testing.T
	ran []string
	// intercept may do a tool's job itself, and then returns true.
	intercept func(ctx context.Context, program string, args []string) (bool, error)
	// onAt is the file's size as swapon found it.
	onAt int64
}

const swapMagic = "SWAPSPACE2"

func newSwapRig(t *testing.T) *swapRig {
	r := &swapRig{Node: &Node{root: tree.New(t.TempDir())}, t: t}
	r.run = r.tool
	write(t, r.root, "/var/lib/other", "")
	write(t, r.root, "/proc/meminfo", "MemTotal: 8192 kB\nMemAvailable: 1024 kB\n")
	return r
}

func (r *swapRig) list(usedKiB int) {
	write(r.t, r.root, "/proc/swaps", fmt.Sprintf("Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n%-40s file\t\t2044\t\t%d\t\t-2\n", desired.SwapFile, usedKiB))
}

func (r *swapRig) tool(ctx context.Context, _ time.Duration, program string, args ...string) ([]byte, error) {
	r.ran = append(r.ran, program)
	if r.intercept != nil {
		if done, err := r.intercept(ctx, program, args); done {
			return nil, err
		}
	}
	file := args[len(args)-1]
	have, _ := swapfile.Read(r.root)
	if have.On != (program == "swapoff") || have.On && have.Bytes != r.onAt {
		r.t.Errorf("%s finds %+v", program, have)
	}
	switch program {
	case "fallocate":
		size, _ := quantity.Count(args[1])
		return nil, os.Truncate(file, size)
	case "mkswap":
		return nil, os.WriteFile(file, append([]byte(swapMagic), make([]byte, have.Bytes-int64(len(swapMagic)))...), 0)
	case "swapon":
		if content, _ := os.ReadFile(file); !bytes.Contains(content, []byte(swapMagic)) {
			return nil, errors.New("read swap header failed")
		}
		r.onAt = have.Bytes
		r.list(0)
	case "swapoff":
		write(r.t, r.root, "/proc/swaps", "Filename\n")
	}
	return nil, nil
}

func (r *swapRig) state() string {
	file, err := swapfile.Read(r.root)
	if err != nil {
		r.t.Fatal(err)
	}
	if file.Exists && !file.On {
		return quantity.FormatBytes(file.Bytes) + desired.SwapOff
	}
	return quantity.FormatBytes(file.Bytes)
}

func (r *swapRig) set(value string) {
	r.t.Helper()
	if err := r.SetSysctl(desired.SwapSize, value); err != nil || r.state() != value {
		r.t.Fatalf("got %s, %v after %v; want %s", r.state(), err, r.ran, value)
	}
}

// TestSwapReachesAnyStateAfterACrash kills each change before each tool, and then asks for its start or its end.
func TestSwapReachesAnyStateAfterACrash(t *testing.T) {
	states := []string{"0", "1Mi", "2Mi", "1Mi" + desired.SwapOff}
	for _, from := range states {
		for _, to := range states {
			for _, killed := range []string{"", "swapoff", "fallocate", "mkswap", "swapon"} {
				for _, next := range []string{from, to} {
					r := newSwapRig(t)
					r.set(from)
					r.intercept = func(_ context.Context, program string, _ []string) (bool, error) {
						if program == killed {
							panic("killed")
						}
						return false, nil
					}
					func() {
						defer func() { _ = recover() }()
						r.set(to)
					}()
					r.intercept = nil
					r.set(next)
				}
			}
		}
	}
}

func TestSwapFileOfTheRealTools(t *testing.T) {
	r := newSwapRig(t)
	r.intercept = func(ctx context.Context, program string, args []string) (bool, error) {
		if program != "fallocate" && program != "mkswap" {
			return false, nil
		}
		_, err := command.Run(ctx, time.Minute, program, args...)
		if errors.Is(err, command.ErrNotInstalled) {
			t.Skip(err)
		}
		return true, err
	}
	r.set("2Mi")
	if info, err := r.root.Stat(desired.SwapFile); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestSwapThatCannotChangeStaysOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSwapRig(t)
		r.set("2Mi")
		r.ran = nil
		wantFault(t, r.SetSysctl(desired.SwapSize, "1Ei"), fault.NoSpace, "is free")
		r.list(2040)
		wantFault(t, r.SetSysctl(desired.SwapSize, "0"), fault.Swap, "of memory is available to take that back")
		if len(r.ran) > 0 {
			t.Errorf("ran %v", r.ran)
		}
		r.list(512)
		r.intercept = func(ctx context.Context, _ string, _ []string) (bool, error) {
			<-ctx.Done()
			return true, context.Cause(ctx)
		}
		wantFault(t, r.SetSysctl(desired.SwapSize, "0"), fault.Swap, "no result after 1m0s")
		if r.state() != "2Mi" || !slices.Equal(r.ran, []string{"swapoff"}) {
			t.Errorf("got %s after %v", r.state(), r.ran)
		}
	})
}

func TestAFailedSwaponLeavesNoFile(t *testing.T) {
	r := newSwapRig(t)
	r.intercept = func(_ context.Context, program string, _ []string) (bool, error) {
		return program == "swapon", errors.New("Invalid argument")
	}
	wantFault(t, r.SetSysctl(desired.SwapSize, "1Mi"), fault.Swap, "Invalid argument")
	if r.state() != "0" {
		t.Errorf("got %s", r.state())
	}
}

func TestSwapFollowsNoLink(t *testing.T) {
	r := newSwapRig(t)
	if err := os.Symlink("other", r.root.Host(desired.SwapFile)); err != nil {
		t.Fatal(err)
	}
	wantFault(t, r.SetSysctl(desired.SwapSize, "1Mi"), fault.PathConflict, desired.SwapFile)
	if r.set("0"); len(r.ran) > 0 || !r.root.Exists(desired.SwapFile) {
		t.Errorf("ran %s", strings.Join(r.ran, ", "))
	}
}
