package probe

import (
	"context"
	"net"

	"github.com/nodeagent/nodeagent/internal/format/registry"
)

// forEndpoint returns the network as containerd sees it for one endpoint.
func (n Network) forEndpoint(e registry.Endpoint) Network {
	if connect := n.connect; e.DialTimeout > 0 {
		n.connect = func(ctx context.Context, network, hostPort string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, e.DialTimeout)
			defer cancel()
			return connect(ctx, network, hostPort)
		}
	}
	return n
}
