package bundle

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/agent"
	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/config"
	"github.com/nodeagent/nodeagent/internal/config/yamldoc"
	"github.com/nodeagent/nodeagent/internal/diagnose/status"
	"github.com/nodeagent/nodeagent/internal/diagnose/verify"
)

const toolTimeout = 15 * time.Second

var errNone = errors.New("the node has none")

func fixed(name, text string) item {
	return item{name, func(context.Context) (string, error) { return text, nil }}
}

func failed(name string, err error) item {
	return item{name, func(context.Context) (string, error) { return "", err }}
}

// configItems leaves out the config's comments, in which people keep old passwords.
func configItems(n *agent.Snapshot) []item {
	var list []item
	applied := n.Resolved.Config.RedactedYAML(n.Resolved.Problems)
	if n.Stored != "" {
		list = append(list, fixed("config/applied.yaml", string(applied)))
	}
	switch onDisk := n.OnDisk.Resolved.Config; {
	case onDisk.Parsed:
		list = append(list, fixed("config/merged.yaml", string(onDisk.RedactedYAML(n.OnDisk.Resolved.Problems))))
	case len(n.Sources) == 0:
		list = append(list, failed("config/merged.yaml", errNone))
	default:
		for i, source := range n.Sources {
			name := fmt.Sprintf("config/%d-%s.shape", i+1, path.Base(source.Name))
			list = append(list, fixed(name, n.Redactor.Opaque(source.Data, applied, configKeys())))
		}
	}
	return list
}

// configKeys returns lines that are safe to show of a config that is not YAML.
func configKeys() []byte {
	keys := []byte("registries:\nmirrors:\ncredentials:\n")
	for _, section := range yamldoc.Fields(reflect.TypeFor[config.NodeConfig]()) {
		keys = append(keys, section.Name+":\n"...)
	}
	return keys
}

// reportItems drops every diff, because one may quote someone else's file.
func reportItems(n *agent.Snapshot) []item {
	stored := func(name string) func(context.Context) (string, error) {
		return func(context.Context) (string, error) {
			if run := report.Read(n.Root, name); run != nil {
				return marshal(run)
			}
			return "", errNone
		}
	}
	return []item{
		{"facts.json", func(context.Context) (string, error) { return marshal(n.Resolved.Facts) }},
		{"reports/this-boot.json", stored(report.ThisBoot)},
		{"reports/last-change.json", stored(report.LastChange)},
		{"reports/plan.json", func(context.Context) (string, error) {
			plan := *n.OnDisk.Plan
			plan.Changes = slices.Clone(plan.Changes)
			for i := range plan.Changes {
				plan.Changes[i].Diff = ""
			}
			return marshal(plan)
		}},
		{"status.json", func(ctx context.Context) (string, error) {
			return marshal(status.Run(ctx, n, status.Options{Offline: true}))
		}},
		{"verify.json", func(ctx context.Context) (string, error) {
			r := verify.Run(ctx, n, true)
			for i, f := range r.Findings {
				if f.Diff {
					r.Findings[i].Actual = "see files" + f.Subject
					r.Findings[i].Diff = false
				}
			}
			return marshal(r)
		}},
	}
}

func logItems(n *agent.Snapshot, opts Options) []item {
	list := []item{{"logs/cloud-init-output.log", func(context.Context) (string, error) {
		if lines := status.CloudInitLog(n.Root); lines != nil {
			return strings.Join(lines, "\n"), nil
		}
		return "", errNone
	}}}
	if opts.Run == nil {
		return append(list, failed("logs/", errors.New("--root has no journal")))
	}
	tool := func(name, program string, args ...string) {
		list = append(list, item{name, func(ctx context.Context) (string, error) {
			out, err := opts.Run(ctx, toolTimeout, program, args...)
			if len(out) > 0 {
				err = nil // df, for one, fails over a single mount and still lists the others
			}
			return string(out), err
		}})
	}
	journal := func(name string, args ...string) {
		tool("logs/"+name+".log", "journalctl", append(args, "--quiet", "--no-pager", "--output=short-iso", "--lines=2000")...)
	}
	journal("nodeagent", "--unit=nodeagent*", "--unit=teleport-init.service") // of earlier boots too
	for _, unit := range []string{"containerd", "kubelet", "kubeadm", "teleport"} {
		journal(unit, "--boot", "--unit="+unit+".service")
	}
	journal("audit", "--boot", "--unit=auditd.service", "--unit=audit-rules.service")
	// Below this priority come audit's records, which hold other programs' arguments.
	journal("kernel", "--boot", "--dmesg", "--priority=warning")
	tool("system/units.txt", "systemctl", "list-units", "--all", "--plain", "--no-pager", "--type=service,mount,timer")
	tool("system/filesystems.txt", "df", "--local", "--print-type", "--human-readable", "--exclude-type=overlay", "--exclude-type=tmpfs")
	tool("system/block-devices.txt", "lsblk", "--output=NAME,SIZE,TYPE,FSTYPE,LABEL,MOUNTPOINT,MODEL")
	return list
}
