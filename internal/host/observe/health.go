package observe

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/kubeletconf"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	healthTimeout      = 5 * time.Second
	defaultHealthzPort = 10248
)

// Healthy returns a fault.Unhealthy, or a fault.Systemd if the answer needs systemd and that is silent.
func (o *Observer) Healthy(ctx context.Context, unit string) error {
	switch unit {
	case desired.Containerd:
		return check(ctx, unit, o.criReady)
	case desired.Kubelet:
		if address := healthzAddress(o.root); address.Port() != 0 {
			return check(ctx, unit, func(ctx context.Context) error { return getHealthz(ctx, address) })
		}
	}
	units, err := o.Units(ctx, unit)
	if err != nil {
		return err
	}
	if u := units[0]; !u.Up() {
		return fault.New(fault.Unhealthy, "%s is %s (%s)", unit, u.Active, u.Sub)
	}
	return nil
}

func check(ctx context.Context, unit string, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, healthTimeout, fmt.Errorf("no answer after %s", healthTimeout))
	defer cancel()
	if err := ask(ctx); err != nil {
		return fault.New(fault.Unhealthy, "%s is not healthy: %w", unit, err)
	}
	return nil
}

// healthzAddress returns where the kubelet's effective config puts the endpoint. Port 0 means that it is off.
func healthzAddress(root tree.Root) netip.AddrPort {
	// The standard flags stand in where the unit does not show the real ones, as behind a wrapper.
	flags := append(kubeletconf.StandardFlags(), kubeletconf.ReadCommand(root, true).Flags...)
	settings := kubeletconf.Load(root, flags).Settings
	port, err := strconv.ParseUint(settings["healthzPort"].Text, 10, 16)
	if err != nil {
		port = defaultHealthzPort
	}
	address, err := netip.ParseAddr(settings["healthzBindAddress"].Text)
	if err != nil || address.IsUnspecified() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(address, uint16(port))
}

func getHealthz(ctx context.Context, address netip.AddrPort) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.String()+"/healthz", http.NoBody)
	if err != nil {
		return err
	}
	// A bare transport of our own uses no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", request.URL, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 512))
	return fmt.Errorf("%s answered %d: %s", request.URL, response.StatusCode, charset.Collapse(string(body)))
}
