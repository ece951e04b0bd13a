package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTyposArePlain(t *testing.T) {
	for _, text := range []string{
		"memory.availabel", "NodeLogQeury", "imageGCHighThresholdPercent", "makeIPTablesUtilChains", "nodeCIDRs", "enableSELinux", "failCgroupV1",
		"Standard_D4s_v5", "16372856Ki", "1h30m", "110%", "10.0.0.0/33", "kubelet.config.k8s.io/v1beta1", "a b!", "team=payments:NoShedule",
		"https://mirror.example.com:5000/v2", "-a always,exit -F arch=x64 -S execve", "net.ipv4.conf.all.rp_filter", "cgroupfs", "acr01weu.azurecr.io/pause", "containerRuntimeEndpont", "",
		"cpuCFSQuotaPeroid", "KubeProxyIPVS", "tlsCihperSuites", "maxPdos", "proxyServr", "kubeAPIQSP", "squashfs", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA255",
	} {
		if !Plain(text) {
			t.Errorf("%q is not plain: %q", text, oddWords(text))
		}
	}
	for _, text := range []string{"hunter2", "s3cr3t", "me:sesame@host", "https://host/a?sig=sesame", "a$b!c#d%e^f&g!", "123456789012"} {
		if Plain(text) {
			t.Errorf("%q is plain", text)
		}
	}
}

func TestGeneratedSecretsAreNotPlain(t *testing.T) {
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		alphabet     string
		length, most int
	}{{digits + "abcdef", 32, 0}, {lower + upper + digits + "+/", 32, 0}, {lower + digits, 20, 0}, {lower + upper + digits, 16, 3}, {lower + upper, 16, 10}, {lower, 16, 200}} {
		plain := 0
		for range 10_000 {
			if Plain(strings.Map(func(rune) rune { return rune(c.alphabet[random.IntN(len(c.alphabet))]) }, strings.Repeat("x", c.length))) {
				plain++
			}
		}
		if t.Logf("%d of %s: %d of 10,000 are plain", c.length, c.alphabet, plain); plain > c.most {
			t.Fail()
		}
	}
}

func TestValue(t *testing.T) {
	for _, c := range [][3]string{
		{"Slice", "system.slice", "system.slice"},
		{"joinToken", "sesame", "<redacted>"},
		{"maxPods", "Zq8xK2p0", "<redacted>"},
		{"ExecStart", "/opt/bin/x start -p open sesame --token /etc/sesame --config=/etc/x.yaml --key=sesame", "/opt/bin/x <redacted> -p <redacted> --token <redacted> --config=/etc/x.yaml --key=<redacted>"},
	} {
		if got := Value(c[0], c[1]); got != c[2] {
			t.Errorf("%s=%s shows as %s", c[0], c[1], got)
		}
	}
}

func TestAPasswordThatIsOneOfOurWords(t *testing.T) {
	const text = "--set-secret: no secret in /etc/nodeagent/secrets"
	r := New("secret")
	if r.Own(text) != text || r.Text(text) != "--set-secret: no <redacted> in /etc/nodeagent/secrets" {
		t.Errorf("ours reads %q, and a log %q", r.Own(text), r.Text(text))
	}
}
