package kubeletapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/format/quantity"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

// HealthPort is where the kubelet answers health checks by default.
const HealthPort = 10248

// CheckCombinations refuses fields that are valid alone, but not together or without their feature gate.
// The report points at the object that holds them.
func (r Release) CheckCombinations(o Object, gates map[string]bool, report diag.Report) {
	r.checkGates(o, gates, report)
	r.checkEnforcement(o, report)
	checkPorts(o, report)
	checkReservedMemory(o, report)
	r.checkStartup(o, gates, report)

	refuse := func(when bool, field, message, hint string) {
		if when {
			report.At(field).Errorf("%s", message).Hintf("%s", hint)
		}
	}
	refuse(o.Is("serializeImagePulls", true) && o.Int("maxParallelImagePulls") > 1, "maxParallelImagePulls",
		"pulls cannot be both serial and parallel", "remove serializeImagePulls or this field")
	refuse(o.Text("systemCgroups") != "" && o.Text("cgroupRoot") == "", "systemCgroups",
		"this field needs cgroupRoot", "add cgroupRoot: /")
	refuse(o.Text("reservedSystemCPUs") != "" && o.Text("kubeReservedCgroup")+o.Text("systemReservedCgroup") != "", "reservedSystemCPUs",
		"this field does not combine with kubeReservedCgroup or systemReservedCgroup", "remove one side")
	refuse(o.Is("enableSystemLogQuery", true) && o.Is("enableSystemLogHandler", false), "enableSystemLogQuery",
		"this field needs enableSystemLogHandler", "remove enableSystemLogHandler: false")
	refuse((o.Text("tlsCertFile") == "") != (o.Text("tlsPrivateKeyFile") == ""), "tlsCertFile",
		"tlsCertFile and tlsPrivateKeyFile work only as a pair", "set both or neither")
	refuse(len(o.Strings("preloadedImagesVerificationAllowlist")) > 0 &&
		o.Text("imagePullCredentialsVerificationPolicy") != "NeverVerifyAllowlistedImages", "preloadedImagesVerificationAllowlist",
		"this list needs its policy", "add imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages")
	refuse(o.Text("cpuManagerPolicy") != "static" && len(o["cpuManagerPolicyOptions"]) > len("{}"), "cpuManagerPolicyOptions",
		"only the policy static takes options", "add cpuManagerPolicy: static")
	refuse(o.Text("logging.format") == "json" && len(o.Objects("logging.vmodule")) > 0, "logging",
		"vmodule works only with the format text", "remove one of them")
	refuse(o.Is("runOnce", true), "runOnce",
		"a kubelet that runs once cannot serve a node", "remove it")
}

func (r Release) checkGates(o Object, gates map[string]bool, report diag.Report) {
	need := func(used bool, field, gate string) {
		if used && !r.GateOn(gate, gates) {
			r.lacksGate(gate, report.At(field))
		}
	}
	period, err := time.ParseDuration(o.Text("cpuCFSQuotaPeriod"))
	need(err == nil && period != 100*time.Millisecond, "cpuCFSQuotaPeriod", "CustomCPUCFSQuotaPeriod")
	need(o.Is("enableSystemLogQuery", true), "enableSystemLogQuery", "NodeLogQuery")
	need(o.Is("serverTLSBootstrap", true), "serverTLSBootstrap", "RotateKubeletServerCertificate")
	need(o.Text("memorySwap.swapBehavior") != "", "memorySwap", "NodeSwap")
	need(o.Text("crashLoopBackOff.maxContainerRestartPeriod") != "", "crashLoopBackOff", "KubeletCrashLoopBackOffMax")
	need(o.Text("imagePullCredentialsVerificationPolicy") != "", "imagePullCredentialsVerificationPolicy", "KubeletEnsureSecretPulledImages")
	need(len(o.Objects("shutdownGracePeriodByPodPriority")) > 0, "shutdownGracePeriodByPodPriority", "GracefulNodeShutdownBasedOnPodPriority")
	need(o["tracing"] != nil, "tracing", "KubeletTracing")
	need(o.Text("logging.format") == "json", "logging", "LoggingBetaOptions")
	need(o[cpuOptions] != nil, cpuOptions, "CPUManagerPolicyOptions")
	need(o[topologyOptions] != nil, topologyOptions, "TopologyManagerPolicyOptions")
	need(len(o.Keys(defaultSysctls)) > 0, defaultSysctls, "DefaultPodSysctls")
	need(o.Text("memorySwap.swapBehavior") == "WorkloadControlledSwap", "memorySwap", "WorkloadControlledSwap")
	reservation := cmp.Or(o.Text("memoryReservationPolicy"), "None")
	need(reservation != "None", "memoryReservationPolicy", "MemoryQoS")
	need(reservation == "Soft" || reservation == "Hard", "memoryReservationPolicy", "NodeMemoryReservationPolicy")
	factor, hasFactor := decode[float64](o["memoryThrottlingFactor"])
	need(r.Minor >= 37 && hasFactor && factor != 0.9, "memoryThrottlingFactor", "MemoryQoS") // 0.9 was the default before
	streams := func(format string) bool {
		options := "logging.options." + format
		return o.Is(options+".splitStream", true) || o.count(options+".infoBufferSize") > 0
	}
	need(streams("json") || streams("text"), "logging", "LoggingAlphaOptions")
}

func (r Release) lacksGate(gate string, at diag.Report) {
	if r.Newer {
		at.Warnf("this needs the feature gate %s, which would be off in kubelet %s as configured", gate, r).
			Hintf("unless it is on by default in this kubelet, set kubelet.featureGates.%s to true", gate)
		return
	}
	at.Errorf("this needs the feature gate %s, which is off in kubelet %s as configured", gate, r).
		Hintf("set kubelet.featureGates.%s to true", gate)
}

func (r Release) checkEnforcement(o Object, report diag.Report) {
	const field = "enforceNodeAllocatable"
	list := o.Strings(field)
	// Before 1.31 the kubelet counts none as something to enforce.
	enforces := o[field] == nil || slices.ContainsFunc(list, func(s string) bool { return s != "none" || r.Minor < 31 })
	if enforces && o.Is("cgroupsPerQOS", false) {
		report.At("cgroupsPerQOS").Errorf("allocatable cannot be enforced without these cgroups").Hintf("set %s: []", field)
	}
	seen := map[string]bool{}
	for i, item := range list {
		at, target := report.At(field).Index(i), strings.TrimSuffix(item, "-compressible")
		cgroup := strings.Replace(target, "-reserved", "ReservedCgroup", 1)
		switch {
		case seen[target]:
			at.Errorf("%s is enforced twice", target).Hintf("keep one entry")
		case item == "none" && len(list) > 1:
			at.Errorf("none does not combine with other entries").Hintf("remove it, or the others")
		case (target == "kube-reserved" || target == "system-reserved") && o.Text(cgroup) == "":
			at.Errorf("enforcing %s needs %s", item, cgroup).Hintf("name an existing cgroup there, such as /kubereserved.slice or /system.slice")
		}
		seen[target] = true
	}
}

// checkPorts finds two of the kubelet's servers on one address, of which only the first can listen.
func checkPorts(o Object, report diag.Report) {
	port, readOnly, health := cmp.Or(o.Int("port"), 10250), o.Int("readOnlyPort"), cmp.Or(o.Int("healthzPort"), HealthPort)
	if o.Is("enableServer", false) {
		port = -1
	}
	everywhere := func(address string) bool { return address == "" || address == "0.0.0.0" || address == "::" }
	address, healthAddress := o.Text("address"), cmp.Or(o.Text("healthzBindAddress"), "127.0.0.1")
	if !everywhere(address) && !everywhere(healthAddress) && address != healthAddress {
		health = -2
	}
	taken := func(when bool, field, server string) {
		if when {
			report.At(field).Errorf("the kubelet's %s listens on port %d too", server, o.Int(field)).Hintf("choose another port")
		}
	}
	taken(port == health && o["port"] != nil, "port", "health check")
	taken(readOnly == health, "readOnlyPort", "health check")
	taken(readOnly == port, "readOnlyPort", "API")
}

func checkReservedMemory(o Object, report diag.Report) {
	type limit struct {
		node int64
		name string
	}
	seen := map[limit]bool{}
	for i, entry := range o.Objects("reservedMemory") {
		limits, _ := decode[Object](entry["limits"])
		for _, name := range slices.Sorted(maps.Keys(limits)) {
			at, l := report.At("reservedMemory").Index(i).At("limits").Key(name), limit{entry.Int("numaNode"), name}
			switch n, err := quantity.Count(strings.Trim(string(limits[name]), `"`)); {
			case name != "memory" && !strings.HasPrefix(name, "hugepages-"):
				at.Errorf("%q cannot be reserved here", name).Hintf("use memory, or hugepages-SIZE such as hugepages-2Mi")
			case err == nil && n == 0:
				at.Errorf("the kubelet refuses to reserve no %s", name).Hintf("leave it out")
			case seen[l]:
				at.Errorf("%s is reserved twice on NUMA node %d", name, l.node).Hintf("keep one entry")
			}
			seen[l] = true
		}
	}
}
