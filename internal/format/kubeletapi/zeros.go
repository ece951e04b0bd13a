package kubeletapi

import (
	"encoding/json"
	"strings"
	"time"
)

// zeroMeans gives the default, as JSON, of each field in which the kubelet cannot tell zero from absent: see
// SetDefaults_KubeletConfiguration.
var zeroMeans = map[string]string{
	"address":                                    `"0.0.0.0"`,
	"authentication.webhook.cacheTTL":            `"2m"`,
	"authorization.mode":                         `"Webhook"`,
	"authorization.webhook.cacheAuthorizedTTL":   `"5m"`,
	"authorization.webhook.cacheUnauthorizedTTL": `"30s"`,
	"cgroupDriver":                               `"cgroupfs"`,
	"configMapAndSecretChangeDetectionStrategy":  `"Watch"`,
	"containerLogMaxSize":                        `"10Mi"`,
	"containerRuntimeEndpoint":                   `"unix:///run/containerd/containerd.sock"`,
	"contentType":                                `"application/vnd.kubernetes.protobuf"`,
	"cpuManagerPolicy":                           `"none"`,
	"cpuManagerReconcilePeriod":                  `"10s"`,
	"eventBurst":                                 `100`,
	"evictionPressureTransitionPeriod":           `"5m"`,
	"fileCheckFrequency":                         `"20s"`,
	"hairpinMode":                                `"promiscuous-bridge"`,
	"healthzBindAddress":                         `"127.0.0.1"`,
	"httpCheckFrequency":                         `"20s"`,
	"imagePullCredentialsVerificationPolicy":     `""`,
	"kubeAPIBurst":                               `100`,
	"logging.flushFrequency":                     `"5s"`,
	"logging.format":                             `"text"`,
	"maxOpenFiles":                               `1000000`,
	"memoryManagerPolicy":                        `"None"`,
	"memoryReservationPolicy":                    `"None"`,
	"memorySwap.swapBehavior":                    `""`,
	"nodeLeaseDurationSeconds":                   `40`,
	"nodeStatusReportFrequency":                  `"5m"`,
	"nodeStatusUpdateFrequency":                  `"10s"`,
	"podLogsDir":                                 `"/var/log/pods"`,
	"port":                                       `10250`,
	"registryBurst":                              `10`,
	"runtimeRequestTimeout":                      `"2m"`,
	"streamingConnectionIdleTimeout":             `"4h"`,
	"syncFrequency":                              `"1m"`,
	"tlsMinVersion":                              `""`,
	"topologyManagerPolicy":                      `"none"`,
	"topologyManagerScope":                       `"container"`,
	"volumePluginDir":                            `"/usr/libexec/kubernetes/kubelet-plugins/volume/exec/"`,
	"volumeStatsAggPeriod":                       `"1m"`,
}

// Zeros returns the zeros in o that stand for a default, as kubeadm writes them, and those defaults.
func (o Object) Zeros() (zeros, defaults Object) {
	zeros, defaults = Object{}, Object{}
	for path, value := range zeroMeans {
		if f, _ := findField(path); f.meansDefault(o.Get(path)) {
			zeros.Merge(nest(path, o.Get(path)))
			defaults.Merge(nest(path, json.RawMessage(value)))
		}
	}
	return zeros, defaults
}

func (f field) meansDefault(value json.RawMessage) bool {
	if zeroMeans[f.path] == "" {
		return false
	}
	text, isText := decode[string](value)
	n, isInt := decode[int64](value)
	switch f.kind {
	case kindString:
		return isText && text == ""
	case kindDuration, kindDurationOrNanos:
		d, err := time.ParseDuration(text)
		return err == nil && d == 0 || f.kind == kindDurationOrNanos && isInt && n == 0
	}
	return isInt && n == 0
}

// nest returns an object with one value at a path.
func nest(path string, value json.RawMessage) Object {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		value, _ = json.Marshal(nest(rest, value)) // the value is JSON
	}
	return Object{key: value}
}
