package trust

import (
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/nodeagent/nodeagent/internal/feature"
	"github.com/nodeagent/nodeagent/internal/feature/featuretest"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/internal/model/spec"
)

type pairs = map[string]string

func render(entries, files pairs) featuretest.Result {
	c := Config{Certificates: map[string]spec.Secret{}}
	for name, text := range entries {
		c.Certificates[name] = spec.NewSecret(text)
	}
	return featuretest.Render(c.Render, feature.Input{Facts: featuretest.Machine(c.Needs(), files)})
}

func TestEachCertificateGetsOneCleanFile(t *testing.T) {
	a, b := castoretest.New(t, "A", 1), castoretest.New(t, "B", 1)
	untidy := strings.ReplaceAll("\ufeff"+a.PEM()+"\n# a comment\n\ufeff"+strings.TrimSpace(b.PEM()), "\n", "\r\n")
	for marker, want := range map[string][]string{
		castore.FlatcarBundle: {"/etc/ssl/certs/nodeagent-corp.pem", "/etc/ssl/certs/nodeagent-corp+2.pem", RefreshDropIn},
		castore.DebianConfig:  {"/usr/local/share/ca-certificates/nodeagent-corp.crt", "/usr/local/share/ca-certificates/nodeagent-corp+2.crt"},
	} {
		got := render(pairs{"corp": untidy, "twice": b.PEM()}, pairs{marker: ""})
		got.Expect(t)
		var names []string
		for _, f := range got.Files {
			names = append(names, f.Path)
		}
		if !slices.Equal(names, want) || got.Text(want[0]) != castore.Header+a.PEM() || got.Text(want[1]) != castore.Header+b.PEM() {
			t.Errorf("got %q:\n%s", names, got.Text(want[0]))
		}
	}
}

func TestProblems(t *testing.T) {
	ca := castoretest.New(t, "A", 1)
	const body = "c2VjcmV0LWtleS1ib2R5"
	leaf, err := x509.CreateCertificate(nil, &x509.Certificate{SerialNumber: big.NewInt(2)}, ca.Certificate, ca.Key.Public(), ca.Key)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, text, want string }{
		{"a", ca.PEM() + "-----BEGIN EC PRIVATE KEY-----\n" + body + "\n-----END EC PRIVATE KEY-----\n", "error: certificates.a: this holds a private key"},
		{"a", body, "error: certificates.a: this holds no PEM certificate"},
		{"a", "", "error: certificates.a: this holds no PEM certificate"},
		{"a", string(ca.Raw), "error…-inform der"},
		{"a", strings.ReplaceAll(ca.PEM(), "\n", " "), "error…line breaks"},
		{"../a", ca.PEM(), "error…file's name"},
		{"a+2", ca.PEM(), "error…file's name"},
		{"a", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf})), "warning…a server's"},
	} {
		got := render(pairs{c.name: c.text}, pairs{castore.FlatcarBundle: ""})
		got.Expect(t, c.want)
		if strings.Contains(strings.Join(got.Report(), ""), body) {
			t.Errorf("the text is shown: %s", got.Report())
		}
	}
	render(pairs{"a": ca.PEM()}, nil).Expect(t, "warning…its bundle is left alone")
}

func TestWhenTheStoreIsDueForRepair(t *testing.T) {
	ca, old := castoretest.New(t, "A", 1), castoretest.New(t, "A", 2)
	for name, c := range map[string]struct {
		bundle, link string
		due          bool
	}{
		"current":             {castore.Header + ca.PEM(), ca.PEM(), false},
		"someone else's copy": {old.PEM() + ca.PEM(), ca.PEM(), false},
		"not in the bundle":   {old.PEM(), ca.PEM(), true},
		"another's link":      {ca.PEM(), old.PEM(), true},
		"an old one of ours":  {ca.PEM() + castore.Header + old.PEM(), ca.PEM(), true},
	} {
		got := render(pairs{"a": ca.PEM()}, pairs{castore.FlatcarBundle: "", castore.Bundle: c.bundle, ca.Link(): c.link})
		if due := len(got.Due) > 0; due != c.due {
			t.Errorf("%s: due is %v", name, got.Due)
		}
	}
}
