package live

import (
	"context"

	"github.com/nodeagent/nodeagent/internal/host/datadisk"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// MountLocalDisks ends early enough to leave the caller some of its time.
func (n *Node) MountLocalDisks(ctx context.Context, dirs []desired.LocalDir) (facts.MountedLocalDisks, error) {
	return datadisk.MountLocal(ctx, dirs)
}
