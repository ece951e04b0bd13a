package kubeletapi

import (
	"cmp"
	"slices"
	"strings"
)

// flag is one of the kubelet's flags. hasField is set if its help says that the config file should set it.
type flag struct {
	name         string
	hasField     bool
	since, until int
}

// renamedFlags gives the field of each flag that is not simply its field's path with dashes.
var renamedFlags = map[string]string{
	"anonymous-auth":                         "authentication.anonymous.enabled",
	"authentication-token-webhook":           "authentication.webhook.enabled",
	"authentication-token-webhook-cache-ttl": "authentication.webhook.cacheTTL",
	"client-ca-file":                         "authentication.x509.clientCAFile",
	"contention-profiling":                   "enableContentionProfiling",
	"event-qps":                              "eventRecordQPS",
	"image-gc-high-threshold":                "imageGCHighThresholdPercent",
	"image-gc-low-threshold":                 "imageGCLowThresholdPercent",
	"kube-api-content-type":                  "contentType",
	"log-flush-frequency":                    "logging.flushFrequency",
	"log-json-info-buffer-size":              "logging.options.json.infoBufferSize",
	"log-json-split-stream":                  "logging.options.json.splitStream",
	"log-text-info-buffer-size":              "logging.options.text.infoBufferSize",
	"log-text-split-stream":                  "logging.options.text.splitStream",
	"manifest-url":                           "staticPodURL",
	"manifest-url-header":                    "staticPodURLHeader",
	"minimum-image-ttl-duration":             "imageMinimumGCAge",
	"pod-manifest-path":                      "staticPodPath",
	"pod-max-pids":                           "podPidsLimit",
	"registry-qps":                           "registryPullQPS",
	"reserved-cpus":                          "reservedSystemCPUs",
	"rotate-server-certificates":             "serverTLSBootstrap",
	"v":                                      "logging.verbosity",
	"vmodule":                                "logging.vmodule",
}

// FieldOfFlag returns the path of the config field that a flag overrides, or "" if it has none.
func FieldOfFlag(name string) string {
	if field, ok := renamedFlags[name]; ok {
		return field
	}
	bare := strings.ReplaceAll(name, "-", "")
	for _, f := range fields {
		// Comparing the lengths first spares a copy of nearly every path.
		if len(f.path)-strings.Count(f.path, ".") == len(bare) && strings.EqualFold(strings.ReplaceAll(f.path, ".", ""), bare) {
			return f.path
		}
	}
	return ""
}

// RemovedFlags lists the flags that an older supported kubelet takes, and that stop this one.
func (r Release) RemovedFlags() []string {
	var removed []flag
	for i, f := range flags {
		replaced := i+1 < len(flags) && flags[i+1].name == f.name && flags[i+1].since <= r.Minor
		if f.until != 0 && f.until <= r.Minor && !replaced {
			removed = append(removed, f)
		}
	}
	// The list is rendered, so its order must not change when a release is added.
	slices.SortStableFunc(removed, func(a, b flag) int {
		return cmp.Or(a.until-b.until, cmp.Compare(FieldOfFlag(a.name), FieldOfFlag(b.name)))
	})
	names := make([]string, len(removed))
	for i, f := range removed {
		names[i] = f.name
	}
	return names
}
