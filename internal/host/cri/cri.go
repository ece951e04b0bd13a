// Package cri asks a container runtime two questions over the Container Runtime Interface.
//
// It frames gRPC itself over net/http and reads single fields with protowire, because the generated client and
// the gRPC library would add megabytes to the binary for three calls.
package cri

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodeagent/nodeagent/internal/model/paths"
)

// Socket is where containerd listens.
const Socket = paths.ContainerdState + "/containerd.sock"

// Field numbers, from the API runtime.v1.
const (
	statusResponseStatus = 1
	statusConditions     = 1

	conditionType    = 1
	conditionStatus  = 2
	conditionReason  = 3
	conditionMessage = 4

	imageStatusImage = 1 // in both the request and the response
	imageSpecImage   = 1
)

// Ready returns nil when the runtime and image services answer, and the runtime calls itself ready. A running
// containerd is not enough: it carries on when its CRI plugin fails to load. The network's condition does not
// count, since it needs pods. Ready asks once, and gives up after a few seconds.
func Ready(ctx context.Context, socket string) error {
	response, err := call(ctx, socket, "RuntimeService/Status", nil)
	if err != nil {
		return err
	}
	if err := runtimeReady(response); err != nil {
		return err
	}
	_, err = call(ctx, socket, "ImageService/ImageFsInfo", nil)
	return err
}

// HasImage reports whether the image is on the node. It pulls nothing.
func HasImage(ctx context.Context, socket, ref string) (bool, error) {
	response, err := call(ctx, socket, "ImageService/ImageStatus", encodeField(imageStatusImage, encodeField(imageSpecImage, []byte(ref))))
	if err != nil {
		return false, err
	}
	fields, err := decode(response)
	return len(fields[imageStatusImage]) > 0, err
}

func runtimeReady(statusResponse []byte) error {
	response, err := decode(statusResponse)
	if err != nil {
		return err
	}
	status, err := decode(response.last(statusResponseStatus).bytes)
	if err != nil {
		return err
	}
	for _, f := range status[statusConditions] {
		condition, err := decode(f.bytes)
		switch {
		case err != nil:
			return err
		case string(condition.last(conditionType).bytes) != "RuntimeReady":
		case condition.last(conditionStatus).varint != 0:
			return nil
		default:
			return fmt.Errorf("the runtime is not ready: %s: %s", condition.last(conditionReason).bytes, condition.last(conditionMessage).bytes)
		}
	}
	return errors.New("the runtime's status lacks the condition RuntimeReady")
}
