// Deviceplugin offers the kubelet one device of the resource that its argument names. It hands the device over
// by its CDI name alone, as NVIDIA's plugin does with the strategy cdi-cri, so the rest is up to containerd.
package main

import (
	"context"
	"log"
	"net"
	"os"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	api "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

const socket = "lab.sock"

type plugin struct {
	api.UnimplementedDevicePluginServer
	resource string
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: deviceplugin RESOURCE")
	}
	log.Fatal(run(os.Args[1]))
}

func run(resource string) error {
	_ = os.Remove(api.DevicePluginPath + socket) // an earlier run's, if any
	listener, err := net.Listen("unix", api.DevicePluginPath+socket)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	api.RegisterDevicePluginServer(server, plugin{resource: resource})
	var serving errgroup.Group
	serving.Go(func() error { return server.Serve(listener) })

	kubelet, err := grpc.NewClient("unix://"+api.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	request := &api.RegisterRequest{Version: api.Version, Endpoint: socket, ResourceName: resource}
	if _, err := api.NewRegistrationClient(kubelet).Register(context.Background(), request, grpc.WaitForReady(true)); err != nil {
		return err
	}
	return serving.Wait()
}

func (plugin) GetDevicePluginOptions(context.Context, *api.Empty) (*api.DevicePluginOptions, error) {
	return &api.DevicePluginOptions{}, nil
}

func (plugin) ListAndWatch(_ *api.Empty, stream api.DevicePlugin_ListAndWatchServer) error {
	if err := stream.Send(&api.ListAndWatchResponse{Devices: []*api.Device{{ID: "0", Health: api.Healthy}}}); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

func (p plugin) Allocate(context.Context, *api.AllocateRequest) (*api.AllocateResponse, error) {
	container := &api.ContainerAllocateResponse{CdiDevices: []*api.CDIDevice{{Name: p.resource + "=0"}}}
	return &api.AllocateResponse{ContainerResponses: []*api.ContainerAllocateResponse{container}}, nil
}
