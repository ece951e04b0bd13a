package kubeletapi

import (
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// checkLimits refuses a value that has the right type but would stop the kubelet.
func (r Release) checkLimits(f field, value json.RawMessage, report diag.Report) {
	switch f.kind {
	case kindInt32, kindUint32, kindInt64:
		n, _ := decode[int64](value)
		switch least, most := intRange(f.path); {
		case n < least && most == math.MaxInt64:
			report.Errorf("%d is out of range", n).Hintf("use %d or more", least)
		case n < least || n > most:
			report.Errorf("%d is out of range", n).Hintf("use a number from %d to %d", least, most)
		case f.path == "userNamespaces.idsPerPod" && n%65536 != 0:
			report.Errorf("%d is not a multiple of 65536", n).Hintf("use 65536, 131072 and so on")
		}
	case kindFloat:
		if x, _ := decode[float64](value); f.path == "memoryThrottlingFactor" && (x <= 0 || x > 1) {
			report.Errorf("%v is out of range", x).Hintf("use a number above 0 and up to 1")
		}
	case kindDuration, kindDurationOrNanos:
		text, _ := decode[string](value)
		d, _ := time.ParseDuration(text) // fits has checked it
		if nanos, ok := decode[time.Duration](value); ok {
			d, text = nanos, nanos.String()
		}
		switch least, most := durationRange(f.path); {
		case d < least && most == math.MaxInt64:
			report.Errorf("%s is out of range", text).Hintf("use %s or more", least)
		case d < least || d > most:
			report.Errorf("%s is out of range", text).Hintf("use a duration from %s to %s", least, most)
		}
	case kindString:
		text, _ := decode[string](value)
		r.checkText(f.path, text, report)
	}
}

func intRange(field string) (least, most int64) {
	switch field {
	case "port":
		return 1, math.MaxUint16
	case "readOnlyPort", "healthzPort":
		return 0, math.MaxUint16
	case "logging.verbosity", "logging.vmodule.*.verbosity":
		return 0, math.MaxInt32
	case "oomScoreAdj":
		return -1000, 1000
	case "iptablesDropBit", "iptablesMasqueradeBit":
		return 0, 31
	case "tracing.samplingRatePerMillion":
		return 0, 1_000_000
	case "userNamespaces.idsPerPod":
		return 65536, math.MaxUint32
	case "containerLogMaxFiles":
		return 2, math.MaxInt64
	case "containerLogMaxWorkers", "maxParallelImagePulls", "nodeLeaseDurationSeconds":
		return 1, math.MaxInt64
	case "nodeStatusMaxImages", "podPidsLimit":
		return -1, math.MaxInt64
	case "eventBurst", "eventRecordQPS", "kubeAPIBurst", "kubeAPIQPS", "maxOpenFiles", "podsPerCore", "registryBurst",
		"registryPullQPS", "reservedMemory.*.numaNode", "shutdownGracePeriodByPodPriority.*.shutdownGracePeriodSeconds":
		return 0, math.MaxInt64
	}
	return math.MinInt64, math.MaxInt64
}

func durationRange(field string) (least, most time.Duration) {
	switch field {
	case "cpuCFSQuotaPeriod":
		return time.Millisecond, time.Second
	case "crashLoopBackOff.maxContainerRestartPeriod":
		return time.Second, 5 * time.Minute
	case "containerLogMonitorInterval":
		return 3 * time.Second, math.MaxInt64
	case "syncFrequency", "fileCheckFrequency", "httpCheckFrequency", "nodeStatusUpdateFrequency":
		return time.Millisecond, math.MaxInt64
	case "volumeStatsAggPeriod": // a negative one switches the statistics off
		return math.MinInt64, math.MaxInt64
	}
	return 0, math.MaxInt64
}

func (r Release) checkText(field, text string, report diag.Report) {
	r.checkChoice(field, text, report)
	switch field {
	case "containerLogMaxSize":
		checkLogSize(text, report)
	case "imageServiceEndpoint":
		if u, err := url.Parse(text); text != "" && (err != nil || u.Scheme != "unix" && u.Scheme != "" || u.Host != "" || !path.IsAbs(u.Path)) {
			report.Errorf("this is not the address of a socket").Hintf("write unix:///PATH, or remove the field")
		}
	case "tracing.endpoint":
		if !isGRPCTarget(text) {
			report.Errorf("this is not the address of a gRPC server").Hintf("write HOST:PORT or unix:///PATH, without http://")
		}
	case "address", "healthzBindAddress", "clusterDNS.*":
		if address, err := netip.ParseAddr(text); err != nil || address.Zone() != "" {
			report.Errorf("%q is not an IP address", text).Hintf("write one such as 10.0.0.10")
		}
	case "podLogsDir":
		if !path.IsAbs(text) || path.Clean(text) != text || strings.ContainsFunc(text, func(r rune) bool { return r > 127 }) {
			report.Errorf("%q is not a plain absolute path", text).Hintf("write one such as /var/log/pods, in ASCII and without a final slash")
		}
	case "reservedSystemCPUs":
		if _, _, err := CountCPUs(text); err != nil {
			report.Errorf("%v", err).Hintf("write numbers and ranges, such as 0-1,4")
		}
	case "showHiddenMetricsForVersion":
		if previous := fmt.Sprintf("1.%d", max(r.Minor, r.version.Minor)-1); text != "" && text != previous {
			report.Errorf("the kubelet takes only the minor version before its own").Hintf("write %q, or remove the field", previous)
		}
	case "allowedUnsafeSysctls.*":
		r.checkPodSysctl(text, report)
	}
}

// CountCPUs reads a set such as 0-1,4, and returns its size and its highest member.
func CountCPUs(set string) (count, highest int, err error) {
	if set == "" {
		return 0, 0, nil
	}
	cpus := map[int]bool{}
	for part := range strings.SplitSeq(set, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first > last {
			return 0, 0, fmt.Errorf("%q is not a set of CPUs", set)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus[int(cpu)] = true
		}
		highest = max(highest, int(last))
	}
	return len(cpus), highest, nil
}
