package kubeletapi

import (
	"slices"
	"strings"
	"time"

	"github.com/nodeagent/nodeagent/internal/diag"
)

// CheckCombinations refuses fields that are valid alone, but not together or without their feature gate.
// The report points at the object that holds them.
func (r Release) CheckCombinations(o Object, gates map[string]bool, report diag.Report) {
	r.checkGates(o, gates, report)
	checkEnforcement(o, report)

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
	refuse(o.Text("memoryManagerPolicy") == "Static" && len(o.Objects("reservedMemory")) == 0, "memoryManagerPolicy",
		"the policy Static needs reservedMemory", "list the reserved memory of each NUMA node there")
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
			report.At(field).Errorf("this needs the feature gate %s, which is off in kubelet %s as configured", gate, r).
				Hintf("set kubelet.featureGates.%s to true", gate)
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
}

func checkEnforcement(o Object, report diag.Report) {
	const field = "enforceNodeAllocatable"
	list := o.Strings(field)
	enforces := o[field] == nil || slices.ContainsFunc(list, func(s string) bool { return s != "none" })
	if enforces && o.Is("cgroupsPerQOS", false) {
		report.At("cgroupsPerQOS").Errorf("allocatable cannot be enforced without these cgroups").Hintf("add %s: [none]", field)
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
