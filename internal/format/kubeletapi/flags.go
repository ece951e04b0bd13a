package kubeletapi

import "strings"

// FieldOfFlag returns the path of the config field that a flag overrides, or "" if it has none.
func FieldOfFlag(name string) string {
	switch name {
	case "anonymous-auth":
		return "authentication.anonymous.enabled"
	case "authentication-token-webhook":
		return "authentication.webhook.enabled"
	case "authentication-token-webhook-cache-ttl":
		return "authentication.webhook.cacheTTL"
	case "client-ca-file":
		return "authentication.x509.clientCAFile"
	case "contention-profiling":
		return "enableContentionProfiling"
	case "event-qps":
		return "eventRecordQPS"
	case "image-gc-high-threshold":
		return "imageGCHighThresholdPercent"
	case "image-gc-low-threshold":
		return "imageGCLowThresholdPercent"
	case "kube-api-content-type":
		return "contentType"
	case "log-flush-frequency":
		return "logging.flushFrequency"
	case "manifest-url":
		return "staticPodURL"
	case "manifest-url-header":
		return "staticPodURLHeader"
	case "minimum-image-ttl-duration":
		return "imageMinimumGCAge"
	case "pod-manifest-path":
		return "staticPodPath"
	case "pod-max-pids":
		return "podPidsLimit"
	case "registry-qps":
		return "registryPullQPS"
	case "reserved-cpus":
		return "reservedSystemCPUs"
	case "rotate-server-certificates":
		return "serverTLSBootstrap"
	case "v":
		return "logging.verbosity"
	case "vmodule":
		return "logging.vmodule"
	}
	// Every other such flag is its field's path with dashes.
	bare := strings.ReplaceAll(name, "-", "")
	for _, f := range fields {
		if len(f.path)-strings.Count(f.path, ".") == len(bare) && strings.EqualFold(strings.ReplaceAll(f.path, ".", ""), bare) {
			return f.path
		}
	}
	return ""
}
