//go:build conformance

package system_test

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeagent/nodeagent/internal/feature/trust"
	"github.com/nodeagent/nodeagent/internal/format/castore"
	"github.com/nodeagent/nodeagent/internal/format/castore/castoretest"
	"github.com/nodeagent/nodeagent/internal/host/treetest"
)

func trusting(cas ...castoretest.CA) string {
	var text string
	for _, ca := range cas {
		text += ca.PEM()
	}
	return fmt.Sprintf("trust: {certificates: {corp: %q}}\n", text)
}

func TestSubjectHashIsOpenSSLs(t *testing.T) {
	links, _ := filepath.Glob(castore.Dir + "/????????.[0-9]")
	if len(links) < 100 {
		t.Fatalf("this machine has only %d public roots", len(links))
	}
	for _, link := range links {
		if cert := castore.Single([]byte(read(t, link))); cert != nil && !strings.Contains(link, castore.SubjectHash(cert)) {
			t.Errorf("%s: got %s", link, castore.SubjectHash(cert))
		}
	}

	value := func(oid, tag int, text string) pkix.AttributeTypeAndValue {
		return pkix.AttributeTypeAndValue{Type: asn1.ObjectIdentifier{2, 5, 4, oid}, Value: asn1.RawValue{Tag: tag, Bytes: []byte(text)}}
	}
	for _, subject := range []pkix.RDNSequence{
		{{value(3, asn1.TagUTF8String, " \tÄRGER \u00a0 \n Corp ")}},
		{{value(3, asn1.TagT61String, "M\xdcLLER")}, {value(10, asn1.TagBMPString, "\x00A\x20\xac")}},
		{{value(3, asn1.TagPrintableString, "B      "), value(10, asn1.TagIA5String, "AAA")}},
		{{value(5, asn1.TagNumericString, " 1  2")}},
		{},
	} {
		raw, err := asn1.Marshal(subject)
		if err != nil {
			t.Fatal(err)
		}
		ca := castoretest.From(t, &x509.Certificate{RawSubject: raw, SerialNumber: big.NewInt(1)})
		cmd := exec.Command("openssl", "x509", "-noout", "-hash")
		cmd.Stdin = strings.NewReader(ca.PEM())
		if got, want := castore.SubjectHash(ca.Certificate), output(t, cmd); got != want {
			t.Errorf("%q: got %s, want %s", raw, got, want)
		}
	}
}

// wantTrusted asks OpenSSL about a certificate that the CA has issued, once through the bundle and once through the links.
func wantTrusted(t *testing.T, dir string, ca castoretest.CA, want bool) {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "server"}, SerialNumber: big.NewInt(9), NotBefore: ca.NotBefore, NotAfter: ca.NotAfter}
	leaf, err := x509.CreateCertificate(nil, template, ca.Certificate, castoretest.New(t, "server", 9).PublicKey, ca.Key)
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"-CAfile", dir + castore.Bundle, "-no-CApath"}, {"-CApath", dir + castore.Dir, "-no-CAfile"}} {
		cmd := exec.Command("openssl", append([]string{"verify", "-no-CAstore"}, args...)...)
		cmd.Stdin = bytes.NewReader(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf}))
		if out, err := cmd.CombinedOutput(); (err == nil) != want {
			t.Errorf("%s through %s: want trusted: %v, got %s", ca.Subject, args[0], want, out)
		}
	}
}

func TestOpenSSLFollowsFlatcarsStore(t *testing.T) {
	dir := t.TempDir()
	public, first, second := castoretest.Flatcar(t, dir), castoretest.New(t, "Corp", 1), castoretest.New(t, "Corp", 2)
	apply(t, dir, trusting(first, second))
	for _, ca := range []castoretest.CA{public, first, second} {
		wantTrusted(t, dir, ca, true)
	}

	units := t.TempDir()
	treetest.Write(t, units, "update-ca-certificates.service", 0o644, "[Service]\nType=oneshot\nExecStart=/bin/true\n"+read(t, dir+trust.RefreshDropIn))
	if out := output(t, exec.Command("systemd-analyze", "verify", units+"/update-ca-certificates.service")); out != "" {
		t.Error(out)
	}

	apply(t, dir, trusting(second))
	wantTrusted(t, dir, first, false)
	wantTrusted(t, dir, second, true)
	apply(t, dir, "")
	wantTrusted(t, dir, second, false)
	wantTrusted(t, dir, public, true)
}

func TestDebiansToolKeepsOursAndLetsItGo(t *testing.T) {
	dir := t.TempDir()
	public, ours, theirs := castoretest.Debian(t, dir), castoretest.New(t, "Corp", 1), castoretest.New(t, "Theirs", 1)
	treetest.Link(t, dir, dir, "/") // the tool's absolute links then lead to the same files from inside the tree
	treetest.Write(t, dir, "/usr/local/share/ca-certificates/theirs.crt", 0o644, theirs.PEM())
	update := func() {
		output(t, exec.Command("/usr/sbin/update-ca-certificates", "--certsconf", dir+castore.DebianConfig, "--certsdir", dir+"/usr/share/ca-certificates",
			"--localcertsdir", dir+"/usr/local/share/ca-certificates", "--etccertsdir", dir+castore.Dir, "--hooksdir", dir+"/none"))
	}
	update()
	before := treetest.Read(t, dir+castore.Dir)

	apply(t, dir, trusting(ours))
	link, _ := os.Readlink(dir + ours.Link())
	update()
	if theirLink, _ := os.Readlink(dir + ours.Link()); link == "" || link != theirLink {
		t.Errorf("our link led to %q, and the tool's leads to %q", link, theirLink)
	}
	for _, ca := range []castoretest.CA{public, ours, theirs} {
		wantTrusted(t, dir, ca, true)
	}

	apply(t, dir, "")
	if diff := cmp.Diff(before, treetest.Read(t, dir+castore.Dir)); diff != "" {
		t.Error(diff)
	}
}
