package agent_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/nodeagent/nodeagent/internal/agent/report"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// mockMetadata returns the address of a metadata service, and its count of requests.
func mockMetadata(t *testing.T) (string, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprint(w, `{"vmSize": "Standard_D4s_v5", "compute": {"vmSize": "Standard_D4s_v5"}}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func TestApplyCompilesOnceUnlessItMountsADisk(t *testing.T) {
	v := newVM(t)
	endpoint, requests := mockMetadata(t)
	azure := "azure: {endpoint: '" + endpoint + "'}\n"
	disk := "disks: {data: [{lun: 3, label: data, mountPoint: /mnt/data}]}\n"
	v.node.Attached[3] = true
	for _, step := range []struct {
		name, config string
		outcome      report.Outcome
		compiles     int
	}{
		{"first", azure, report.Changed, 1},
		{"unchanged", azure, report.Unchanged, 1},
		{"new disk", azure + disk, report.Changed, 2},
		{"mounted disk", azure + disk, report.Unchanged, 1},
	} {
		v.configure(step.config)
		v.want(v.apply(), step.outcome, "")
		v.wantIn(kubeletflags.EnvFile, "Standard_D4s_v5")
		if got := v.Compiles(); got != step.compiles {
			t.Errorf("%s: compiled %d times, want %d", step.name, got, step.compiles)
		}
		if got := requests.Swap(0); got != 1 {
			t.Errorf("%s: asked for the metadata %d times", step.name, got)
		}
	}
}

func TestApplyThatLosesTheRaceToBeFirstKeepsTheWinnersSecret(t *testing.T) {
	v := newVM(t)
	winner := *v.Agent
	var raced atomic.Bool
	// The metadata is asked for between the first look at the state and the lock.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if raced.CompareAndSwap(false, true) {
			winner.Apply(r.Context(), newPassword("rotated"))
		}
		_, _ = fmt.Fprint(w, `{"vmSize": "Standard_D4s_v5", "compute": {"vmSize": "Standard_D4s_v5"}}`)
	}))
	defer server.Close()
	v.configure(mirror + "azure: {endpoint: '" + server.URL + "'}\n")
	v.want(v.apply(), report.Unchanged, "")
	v.wantIn("/etc/containerd/config.toml", "'rotated'")
	if loser := v.Compiles(); winner.Compiles() != 1 || loser != 2 {
		t.Errorf("the loser compiled %d times", loser)
	}
}

func TestRefusedEndpointIsNotAsked(t *testing.T) {
	v := newVM(t)
	endpoint, requests := mockMetadata(t)
	v.configure("azure: {endpoint: '" + endpoint + "/path'}\n")
	v.want(v.apply(), report.Refused, fault.ConfigInvalid)
	if requests.Load() != 0 {
		t.Error("the endpoint was asked")
	}
}
