package kubeletapi

import "strings"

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
		if strings.EqualFold(strings.ReplaceAll(f.path, ".", ""), bare) {
			return f.path
		}
	}
	return ""
}
