package kubelet

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/format/kubeletapi"
	"github.com/nodeagent/nodeagent/internal/format/kubeletflags"
	"github.com/nodeagent/nodeagent/internal/model/redact"
)

var newer = minor(kubeletapi.Newest + 1)

func TestGatesSwitchedOff(t *testing.T) {
	r := render(t, `{"featureGates": {"AllBeta": false}, "imageMaximumGCAge": "1h"}`).expect()
	equal(t, r.setting("shutdownGracePeriod")+r.setting("featureGates.ImageMaximumGCAge"), `"0s"true`)
	render(t, `{"featureGates": {"AllBeta": false}, "shutdownGracePeriod": "1m"}`).expect("error: kubelet.shutdownGracePeriod")
	equal(t, render(t, `{}`, base("featureGates: {GracefulNodeShutdown: false}")).expect().setting("shutdownGracePeriod"), `"0s"`)

	const noShutdown = `{"featureGates": {"GracefulNodeShutdown": false}}`
	equal(t, render(t, noShutdown, minor(34)).expect().setting("featureGates"), `{"GracefulNodeShutdown":false}`)
	equal(t, render(t, noShutdown, minor(35)).expect().setting("featureGates"),
		`{"GracefulNodeShutdown":false,"GracefulNodeShutdownBasedOnPodPriority":false,"WindowsGracefulNodeShutdown":false}`)
	render(t, `{"featureGates": {"GracefulNodeShutdown": false, "GracefulNodeShutdownBasedOnPodPriority": true}}`, minor(35)).
		expect("error: kubelet.featureGates.GracefulNodeShutdownBasedOnPodPriority")

	for _, gate := range []string{"KubeletCrashLoopBackOffMax", "KubeletEnsureSecretPulledImages"} {
		config := `{"featureGates": {"` + gate + `": false}}`
		render(t, config, minor(34), base("")).expect()
		render(t, config, minor(35)).expect("warning: kubelet.featureGates." + gate)
		render(t, config, minor(35), base("")).expect("error: kubelet.featureGates." + gate)
		render(t, config, minor(35), base("featureGates: {"+gate+": false}")).expect()
		equal(t, render(t, config, minor(35), base(""), lastGood).expect("warning").setting("featureGates."+gate), "true")
	}
}

func TestGatesThatStopTheKubelet(t *testing.T) {
	for _, c := range []struct {
		gate    string
		on      bool
		kubelet option
		want    string
	}{
		{"NodeLogQeury", true, minor(30), `did you mean "NodeLogQuery"?`},
		{"SeccompDefault", true, minor(30), "is not a feature gate of kubelet 1.30; remove it if only kubelets before 1.29 had it"},
		{"nodeLogQuery", true, minor(30), `did you mean "NodeLogQuery"?`},
		{"KubeletCrashLoopBackOffMax", true, minor(31), "it needs kubelet 1.32"},
		{"NodeSwap", false, minor(34), "does not start with NodeSwap switched off"},
		{"KubeletPodResources", true, minor(30), "kubelet 1.30 removed the feature gate"},
		{"KubeletPodResources", true, newer, "kubelet 1.30 removed the feature gate"},
	} {
		config := fmt.Sprintf(`{"featureGates": {%q: %v}}`, c.gate, c.on)
		problems := render(t, config, c.kubelet)
		problems.problems = problems.problems.Errors()
		problems.expect(c.want)

		joined := render(t, config, c.kubelet, lastGood)
		if len(joined.problems.Errors()) > 0 || joined.setting("featureGates."+c.gate) != "null" {
			t.Errorf("%s is not left out on a joined node: %v", config, joined.problems)
		}
	}
	render(t, `{"featureGates": {"NodeSwap": true}}`, minor(34)).expect()
	render(t, `{"featureGates": {"KubeletPodResources": true}}`, minor(29)).expect()
}

func TestTheImagesSettledGatesAreDropped(t *testing.T) {
	image := imageFlags("--feature-gates=KubeletPodResources=true,NodeSwap=false,KubeletTracing=true,Unknown=true")
	equal(t, dropped(render(t, `{}`, kubeadmUnit, image, minor(29)).expect()), nil)
	r := render(t, `{}`, kubeadmUnit, image, minor(34)).expect()
	equal(t, dropped(r), []string{"--feature-gates=KubeletPodResources=true,NodeSwap=false"})
	equal(t, strings.Fields(r.env(kubeletflags.ExtraArgs))[0], "--feature-gates=KubeletTracing=true,Unknown=true")
}

func TestGatesOfLaterKubelets(t *testing.T) {
	patch := func(n int) option { return func(in *feature.Input) { in.Facts.Kubelet.Version.Patch = n } }
	const backported = `{"featureGates": {"OrderedNamespaceDeletion": true}}`
	render(t, backported, patch(3)).expect("error: kubelet.featureGates: the feature gate OrderedNamespaceDeletion came with a patch release")
	render(t, backported, patch(14)).expect()

	assumed := func(in *feature.Input) { in.Facts.Kubelet.Assumed = true }
	r := render(t, `{"featureGates": {"MutableCSINodeAllocatableCount": true}}`, assumed).expect("warning: kubelet.featureGates: kubelet 1.30 has no")
	equal(t, r.setting("featureGates"), `{"MutableCSINodeAllocatableCount":true}`)
	render(t, `{"featureGates": {"NodeLogQeury": true}}`, assumed).expect("error")
}

func TestGatesDependOnGates(t *testing.T) {
	const config = `{"featureGates": {"UserNamespacesSupport": false, "ProcMountType": true}}`
	render(t, config, minor(33)).expect()
	render(t, config, minor(35)).expect("error: kubelet.featureGates.ProcMountType: kubelet 1.35 does not start with ProcMountType on and UserNamespacesSupport off")
	render(t, `{"featureGates": {"UserNamespacesSupport": false}}`, minor(35)).expect("remove it, or switch ProcMountType off")
	render(t, `{"featureGates": {"UserNamespacesSupport": false, "ProcMountType": false}}`, minor(35)).expect()
	equal(t, render(t, config, minor(35), lastGood).expect("warning", "warning").setting("featureGates"), "null")
}

// Whatever a joined node's gates are, those that stay must let the kubelet start.
func TestGatesThatStayAreConsistent(t *testing.T) {
	release := kubeletapi.Release{Minor: kubeletapi.Newest}
	for _, name := range release.Gates() {
		for _, config := range []map[string]bool{{name: true}, {name: false}, {name: true, "AllBeta": false}, {name: false, "AllAlpha": true}} {
			r := renderConfig(t, Config{FeatureGates: config}, minor(release.Minor), lastGood)
			var rendered map[string]bool
			if err := json.Unmarshal([]byte(r.setting("featureGates")), &rendered); err != nil {
				t.Fatal(err)
			}
			if unmet := release.UnmetDependencies(rendered); len(unmet) > 0 || len(r.problems.Errors()) > 0 {
				t.Errorf("%v leaves %v and %v", config, unmet, r.problems.Errors())
			}
		}
	}
}

func TestAWrongChoiceIsAnErrorOnEveryKubelet(t *testing.T) {
	for n := kubeletapi.Oldest; n <= kubeletapi.Newest; n++ {
		render(t, `{"config": {"topologyManagerPolicy": "single-numa"}}`, minor(n)).expect(`did you mean "single-numa-node"?`)
	}
	render(t, `{"config": {"memorySwap": {"swapBehavior": "NoSwap"}}}`, minor(29)).expect("it needs kubelet 1.30")
}

func TestANewerKubelet(t *testing.T) {
	render(t, `{"config": {"topologyManagerPolicy": "single-numa"}}`, newer).expect("is newer", `error: kubelet.config.topologyManagerPolicy`)
	render(t, `{"config": {"showHiddenMetricsForVersion": "1.20"}}`, newer).expect("is newer", fmt.Sprintf(`write "1.%d"`, kubeletapi.Newest))
	r := render(t, `{"config": {"newField": 1}, "featureGates": {"NewGate": true}}`, newer).
		expect("is newer", "warning: kubelet.featureGates", "warning: kubelet.config")
	equal(t, r.setting("newField")+r.setting("featureGates.NewGate"), "1true")
}

func TestAMisspeltNameIsNotTakenForASecret(t *testing.T) {
	for typo, config := range map[string]string{
		"KMSv2KDFx":    `{"featureGates": {"KMSv2KDFx": true}}`,
		"kubeAPIQPSqx": `{"config": {"kubeAPIQPSqx": 5}}`,
	} {
		r := render(t, config)
		redact.Problems(r.problems, nil, []string{typo})
		r.expect(`"` + typo + `" is not a`)
	}
}
