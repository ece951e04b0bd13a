package status

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodeagent/nodeagent/internal/diagnose"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/host/probe"
	"github.com/nodeagent/nodeagent/internal/model/facts"
	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// kindSkew is the outcome of comparing clocks that differ.
const kindSkew probe.Kind = "skew"

// network holds the answers. What was not asked is nil.
type network struct {
	proxy, api, token, clock *Probe
	mirrors                  []Probe
	// pause holds those of mirrors that serve the pause image.
	pause []Probe
}

func (w network) list() []Probe {
	list := []Probe{}
	for _, p := range []*Probe{w.proxy, w.api, w.token, w.clock} {
		if p != nil {
			list = append(list, *p)
		}
	}
	return append(list, w.mirrors...)
}

func (w network) endpointOr(fallback string) string {
	if w.api != nil {
		return w.api.Target
	}
	return fallback
}

// probeAll runs every probe at once.
func probeAll(ctx context.Context, e *evidence) network {
	kubeconfig := kubeadm.ReadKubeconfig(e.Root, facts.KubeletKubeconfig)
	endpoint := cmp.Or(kubeconfig.Endpoint, e.Kubeadm.Endpoint)
	var endpoints []registry.Endpoint
	var roots []*x509.Certificate
	env := e.Resolved.Proxy
	if e.Compiled() {
		config := e.Resolved.Config.Config
		endpoints = config.Containerd.EndpointsOn(e.Resolved.Facts.Containerd.Version)
		roots = config.Trust.Roots()
		if endpoint == "" && config.Cluster.APIEndpoint != "" {
			endpoint = withPort(config.Cluster.APIEndpoint)
		}
	} else {
		content, _ := e.Root.ReadFile(paths.ProxyEnv)
		env = envfile.Parse(content)
	}

	via := probe.Through(env).Trusting(roots)
	var w network
	var wg sync.WaitGroup
	if len(env) > 0 {
		wg.Go(func() { w.proxy = &Probe{"proxy", "proxy", via.Proxy(ctx)} })
	}
	if endpoint != "" {
		wg.Go(func() { w.probeCluster(ctx, endpoint, kubeconfig.CA, e, via) })
	}
	wg.Go(func() { w.probeMirrors(ctx, endpoints, e, via) })
	wg.Wait()
	return w
}

// withPort adds the port on which kubeadm's API servers listen.
func withPort(host string) string {
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), "6443")
}

// probeCluster takes kubeadm's steps: reach the server, find a signature for the token, check the CA against
// the pins, and reach the server again with that CA.
func (w *network) probeCluster(ctx context.Context, endpoint string, ca []byte, e *evidence, via probe.Network) {
	result := via.APIServer(ctx, endpoint, ca)
	if !result.Date.IsZero() {
		w.clock = &Probe{"clock", endpoint, compareClocks(time.Now(), result.Date)}
	}
	if result.Kind == probe.OK && e.Kubeadm.TokenID != "" && !e.hasKubeconfig {
		token, ca := checkToken(ctx, via, endpoint, e.Kubeadm)
		w.token = &Probe{"join-token", e.Kubeadm.TokenID, token}
		if len(ca) > 0 {
			result = via.APIServer(ctx, endpoint, ca)
		}
	}
	w.api = &Probe{"api-server", endpoint, result}
}

func compareClocks(ours, server time.Time) probe.Result {
	skew := ours.Sub(server).Round(time.Second)
	side := "ahead of"
	if skew < 0 {
		side = "behind"
	}
	if skew.Abs() <= kubeadm.ClockTolerance {
		return probe.Result{Kind: probe.OK, Detail: fmt.Sprintf("within %s of the API server's", max(skew.Abs(), time.Second))}
	}
	return probe.Result{Kind: kindSkew, Detail: fmt.Sprintf("the clock says %s, which is %s %s the API server's", diagnose.Timestamp(ours), skew.Abs(), side)}
}

// probeMirrors leaves a registry itself alone, unless it has credentials or is the last source of the pause image.
func (w *network) probeMirrors(ctx context.Context, endpoints []registry.Endpoint, e *evidence, via probe.Network) {
	var asked []registry.Endpoint
	index := map[string]int{}
	for _, endpoint := range endpoints {
		if _, seen := index[endpoint.URL]; !seen && endpoint.URL != "" && (!endpoint.Upstream || !endpoint.Credentials.IsZero()) {
			index[endpoint.URL] = len(asked)
			asked = append(asked, endpoint)
		}
	}
	for i, result := range via.Mirrors(ctx, asked) {
		w.mirrors = append(w.mirrors, Probe{"mirror", asked[i].URL, result})
	}
	if !e.pauseMissing {
		return
	}
	for _, endpoint := range pullOrder(endpoints, e.pauseImage) {
		i, seen := index[endpoint.URL]
		if !seen {
			i = len(w.mirrors)
			w.mirrors = append(w.mirrors, Probe{"mirror", endpoint.URL, via.Mirror(ctx, endpoint)})
		}
		w.pause = append(w.pause, w.mirrors[i])
		if w.mirrors[i].Kind == probe.OK {
			return
		}
	}
}

// pullOrder returns the endpoints that containerd asks for an image, in order.
func pullOrder(endpoints []registry.Endpoint, image string) []registry.Endpoint {
	ref, err := registry.NormalizeImage(image)
	if err != nil {
		return nil
	}
	name, _, _ := strings.Cut(ref, "/")
	own := registry.Upstream(name).URL()
	for _, entry := range []string{name, registry.Default} {
		list := slices.DeleteFunc(slices.Clone(endpoints), func(e registry.Endpoint) bool { return e.Registry != entry })
		for i := range list {
			list[i].URL = cmp.Or(list[i].URL, own)
		}
		if len(list) > 0 {
			return list
		}
	}
	return []registry.Endpoint{{Registry: name, URL: own, Upstream: true}}
}
