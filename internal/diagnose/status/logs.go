package status

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/kubeadm"
	"github.com/nodeagent/nodeagent/internal/host/tree"
	"github.com/nodeagent/nodeagent/internal/model/fault"
)

// What the kubelet and Go's TLS library log.
const (
	registered      = "Successfully registered node"
	outsideValidity = "has expired or is not yet valid"
)

func containsAny(line string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
}

func lastMatch(log []string, match func(string) bool) string {
	for _, line := range slices.Backward(log) {
		if match(line) {
			return line
		}
	}
	return ""
}

// registration returns the last line in which the kubelet says whether it registered its Node.
func registration(kubeletLog []string) string {
	return lastMatch(kubeletLog, func(line string) bool { return containsAny(line, registered, "Unable to register node") })
}

// lastError returns a program's last error, passing over what systemd and cloud-init add to it.
func lastError(log []string) string {
	if line := lastMatch(log, func(line string) bool { return strings.Contains(line, "[ERROR ") }); line != "" {
		return line // one of kubeadm's preflight checks, which its last line only sums up
	}
	return lastMatch(log, func(line string) bool {
		return containsAny(strings.ToLower(line), "error", "failed", "fatal", "panic", "unknown flag", "containerd: ") &&
			!containsAny(line, ".service", "Failed to start ", "Failed to run module", "Running module", "stack trace of this error", "--ignore-preflight-errors", "[WARNING ")
	})
}

// lastFault returns the last failure to reach the API server or to be let in. The kubelet and kubeadm also
// fail to reach each other and containerd, so a network error counts only where it names the endpoint.
func lastFault(log []string, endpoint string) (code fault.Code, line string) {
	line = lastMatch(log, func(line string) bool {
		code = faultOf(line, endpoint)
		return code != ""
	})
	return code, line
}

func faultOf(line, endpoint string) fault.Code {
	switch {
	case containsAny(line, "JWS signature", "is invalid for this cluster", "has expired. Use"):
		return fault.TokenInvalid
	case strings.Contains(line, "are pinned"):
		return fault.CAMismatch
	case containsAny(line, "Unauthorized", "asked for the client to provide credentials") && containsAny(line, "certificate signing request", "kubeadm-config"):
		return fault.TokenInvalid
	case !containsAny(line, "cluster-info", "Unable to register node") && (endpoint == "" || !strings.Contains(line, "https://"+endpoint)):
		return ""
	case containsAny(line, "proxyconnect", "Proxy Authentication Required"):
		return fault.ProxyFailed
	case containsAny(line, "x509:", "tls:"):
		return fault.APITLS
	case containsAny(line, "no such host", "dial tcp: lookup "):
		return fault.APIDNS
	case containsAny(line, "connection refused", "no route to host", "network is unreachable", "connection reset"):
		return fault.APIUnreachable
	case containsAny(line, "i/o timeout", "Client.Timeout", "TLS handshake timeout"):
		return fault.APITimeout
	}
	return ""
}

// CloudInitLog returns the last lines of cloud-init's output, however large it has grown. They are not yet redacted.
func CloudInitLog(root tree.Root) []string {
	const window = 128 << 10
	resolved, err := root.Resolve(kubeadm.CloudInitLog)
	info, statErr := root.Stat(resolved)
	if err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(root.Host(resolved))
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	content, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-window), window))
	if info.Size() > window {
		_, content, _ = bytes.Cut(content, []byte("\n")) // half a line may hold half a secret
	}
	return last(strings.Split(string(content), "\n"), logDepth)
}

func last(lines []string, n int) []string { return lines[max(0, len(lines)-n):] }
