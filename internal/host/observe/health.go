package observe

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/desired"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

const (
	healthTimeout = 5 * time.Second

	kubeletConfig      = "/var/lib/kubelet/config.yaml"
	kubeletDropIns     = "/etc/kubernetes/kubelet.conf.d/*.conf"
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
	if u := units[0]; u.Active != "active" && u.Active != "reloading" {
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

// healthzAddress merges the kubelet's config files as it does. Port 0 means that the endpoint is off.
func healthzAddress(root tree.Root) netip.AddrPort {
	config := struct {
		Address string `yaml:"healthzBindAddress"`
		Port    uint16 `yaml:"healthzPort"`
	}{Port: defaultHealthzPort}
	dropIns, _ := root.Glob(kubeletDropIns)
	for _, file := range append([]string{kubeletConfig}, dropIns...) {
		// The kubelet does not start on a file that cannot be parsed, and the check then says so.
		content, _ := root.ReadFile(file)
		_ = yaml.Unmarshal(content, &config)
	}
	address, err := netip.ParseAddr(config.Address)
	if err != nil || address.IsUnspecified() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(address, config.Port)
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
	return fmt.Errorf("%s answered %d: %s", request.URL, response.StatusCode, strings.Join(strings.Fields(string(body)), " "))
}
