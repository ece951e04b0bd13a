package cri

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	callTimeout = 5 * time.Second
	maxResponse = 4 << 20 // gRPC's own default
	// A frame starts with a byte that says whether it is compressed, and four for its length.
	frameHeader = 5

	statusOK            = "0"
	statusUnimplemented = "12"
)

// call sends one message to SERVICE/METHOD over a connection of its own, and returns the one that comes back.
func call(ctx context.Context, socket, method string, message []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := exchange(ctx, socket, method, message)
	if err != nil {
		return nil, fmt.Errorf("CRI %s: %w", method, err)
	}
	return response, nil
}

func exchange(ctx context.Context, socket, method string, message []byte) ([]byte, error) {
	transport := &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/runtime.v1."+method, bytes.NewReader(frame(message)))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("Te", "trailers")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxResponse {
		return nil, errors.New("the answer is too large")
	}
	if err := statusOf(response); err != nil {
		return nil, err
	}
	return unframe(body)
}

// statusOf reads the trailer, or the header of an answer that has no body.
func statusOf(response *http.Response) error {
	get := func(key string) string { return cmp.Or(response.Trailer.Get(key), response.Header.Get(key)) }
	message := get("Grpc-Message")
	if text, err := url.PathUnescape(message); err == nil {
		message = text
	}
	switch status := get("Grpc-Status"); status {
	case statusOK:
		return nil
	case "":
		return fmt.Errorf("the answer is not gRPC (HTTP %d)", response.StatusCode)
	case statusUnimplemented:
		return fmt.Errorf("containerd runs, but its CRI plugin is disabled or failed to load (%s)", message)
	default:
		return fmt.Errorf("%s (gRPC status %s)", message, status)
	}
}

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func unframe(body []byte) ([]byte, error) {
	if len(body) < frameHeader || body[0] != 0 || int64(binary.BigEndian.Uint32(body[1:])) != int64(len(body)-frameHeader) {
		return nil, errMalformed
	}
	return body[frameHeader:], nil
}
