package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/registry"
	"github.com/nodeagent/nodeagent/internal/host/probe"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// probe logs in to each endpoint that has credentials. One that cannot be asked fails too: a rotation
// must not go on unchecked.
func (r *run) probe(ctx context.Context, res *Resolved) error {
	defer r.phase("probe")
	var endpoints []registry.Endpoint
	seen := map[string]bool{}
	for _, e := range res.Config.Config.Containerd.EndpointsOn(res.Facts.Containerd.Version) {
		if !seen[e.URL] && (!e.Credentials.IsZero() || !e.ClientKey.IsZero() || len(e.Headers) > 0) {
			endpoints = append(endpoints, e)
			seen[e.URL] = true
		}
	}
	var failures []string
	via := probe.Through(res.Proxy).Trusting(res.Config.Config.Trust.Roots())
	for i, result := range via.Mirrors(ctx, endpoints) {
		switch url := endpoints[i].URL; {
		case result.Kind != probe.OK:
			failures = append(failures, fmt.Sprintf("%s: %s: %s", url, result.Kind, result.Detail))
			if result.Kind == probe.Unauthorized {
				r.Outcome = report.Refused
			}
		case result.Unverified:
			r.note(url + " answers, but did not check the credentials: " + result.Detail)
		default:
			r.note(url + " accepts its credentials")
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fault.New(fault.ProbeFailed, "%s", strings.Join(failures, "; "))
}
