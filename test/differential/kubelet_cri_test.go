//go:build differential

package differential_test

import (
	"context"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// fakeCRI answers what a kubelet asks while it starts. It never becomes ready, because the kubelet would then
// set up cgroups, which nobody may not do.
type fakeCRI struct {
	cri.UnimplementedRuntimeServiceServer
	cri.UnimplementedImageServiceServer
	// askedForStatus is set once the kubelet has built all its parts, and has begun to run.
	askedForStatus atomic.Bool
}

func serveCRI(t *testing.T, socket string) *fakeCRI {
	fake, server := new(fakeCRI), grpc.NewServer()
	cri.RegisterRuntimeServiceServer(server, fake)
	cri.RegisterImageServiceServer(server, fake)
	listener := must(net.Listen("unix", socket))
	check(os.Chown(socket, nobody, nobody))
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(server.Stop)
	return fake
}

func (*fakeCRI) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{Version: "0.1.0", RuntimeName: "fake", RuntimeVersion: "1.0.0", RuntimeApiVersion: "v1"}, nil
}

func (*fakeCRI) RuntimeConfig(context.Context, *cri.RuntimeConfigRequest) (*cri.RuntimeConfigResponse, error) {
	return &cri.RuntimeConfigResponse{Linux: &cri.LinuxRuntimeConfiguration{CgroupDriver: cri.CgroupDriver_SYSTEMD}}, nil
}

func (*fakeCRI) ImageFsInfo(context.Context, *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	return &cri.ImageFsInfoResponse{}, nil
}

func (f *fakeCRI) Status(context.Context, *cri.StatusRequest) (*cri.StatusResponse, error) {
	f.askedForStatus.Store(true)
	return &cri.StatusResponse{Status: &cri.RuntimeStatus{Conditions: []*cri.RuntimeCondition{{Type: cri.RuntimeReady}}}}, nil
}
