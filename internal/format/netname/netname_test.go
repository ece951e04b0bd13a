package netname

import (
	"net"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for in, want := range map[string]string{
		"a.example": "a.example ", "A_b.example:443": "A_b.example 443", "10.0.0.1:1": "10.0.0.1 1",
		"a.example.:1": "a.example. 1", "fd00::7": "fd00::7 ", "[fd00::7]": "fd00::7 ", "[fd00::7]:6443": "fd00::7 6443",
	} {
		if host, port, ok := Split(in); !ok || host+" "+port != want {
			t.Errorf("Split(%q) = %q, %q, %v", in, host, port, ok)
		}
	}
	for _, in := range []string{
		"", ":443", "a:", "a:0", "a:65536", "a:+1", "a..b", "a..", ".", "-a", "a b", "10.0.0.256", "[a.example]", "[10.0.0.1]",
		"https://a.example", "fe80::1%eth0", "a.example/x", strings.Repeat("a", 64),
	} {
		if host, port, ok := Split(in); ok {
			t.Errorf("Split(%q) = %q, %q, want a refusal", in, host, port)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a.example:443")
	f.Add("[fd00::7]:1")
	f.Fuzz(func(t *testing.T, s string) {
		host, port, ok := Split(s)
		if !ok || port == "" {
			return
		}
		if h, p, err := net.SplitHostPort(s); err != nil || h != host || p != port {
			t.Errorf("Split(%q) = %q, %q; package net says %q, %q, %v", s, host, port, h, p, err)
		}
	})
}
