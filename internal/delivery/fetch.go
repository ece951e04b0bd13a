package delivery

import (
	"bytes"
	"crypto/sha512"
	"crypto/x509"
	_ "embed"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/certs"
	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/envfile"
	"github.com/nodeagent/nodeagent/internal/model/fault"
	"github.com/nodeagent/nodeagent/internal/model/spec"
	"github.com/nodeagent/nodeagent/systemd"
)

// A script downloads the binary in every format, because Ignition 2.3 knows no proxy and cloud-init
// checks no hash.
//
//go:embed fetch.sh
var fetchScript []byte

const (
	fetchUnit       = "nodeagent-fetch.service"
	fetchScriptPath = "/etc/nodeagent/fetch.sh"
	fetchCAPath     = "/etc/nodeagent/fetch-ca.pem"
)

// readTrustFiles goes before the script's line useCA, and only for a config that needs it: any other change to the
// script would roll every pool. A file that is missing is left for nodeagent to report.
const (
	useCA          = "  options+=(--cacert "
	readTrustFiles = `  for name in "${!trust_file_@}"; do
    echo
    sed -n 's/^\xef\xbb\xbf//; /-----BEGIN CERTIFICATE-----/,/-----END CERTIFICATE-----/p' "${!name}"
  done >>"$work/ca" 2>/dev/null
`
)

// Binary says where a new node gets nodeagent.
type Binary struct {
	// URL is that of the binary, or of its gzip when the path ends in .gz.
	URL string
	// SHA512 is the hash of the download, in hex.
	SHA512 string
	// CA holds PEM certificates that the download trusts besides the system's.
	CA []byte
}

func (p *payload) addFetch() error {
	b := p.in.Binary
	switch {
	case (b.URL == "") != (b.SHA512 == ""):
		return refuse(fault.Usage, "give both, or neither if the image has "+systemd.Binary,
			"--binary-url and --binary-sha512 go together")
	case b.URL == "" && b.CA != nil:
		return refuse(fault.Usage, "a registry's CA belongs in the config", "--binary-ca needs --binary-url")
	case b.URL == "":
		return nil
	}
	settings, err := sourceSettings(b)
	if err != nil {
		return err
	}
	trusted, script, err := p.addFetchCAs()
	if err != nil {
		return err
	}
	content, _ := envfile.Encode(slices.Concat(settings, trusted, proxySettings(p.in)))
	p.files = append(p.files, file{DownloadPath, 0o600, content}, file{fetchScriptPath, 0o644, script})
	p.add(systemd.File(fetchUnit))
	p.enabled = append(p.enabled, fetchUnit)
	return nil
}

// addFetchCAs has the download trust --binary-ca and trust.certificates, since it comes before nodeagent can add
// those to the system's. It returns the settings, and the script that reads them.
func (p *payload) addFetchCAs() (settings []envfile.Var, script []byte, err error) {
	var trusted []*x509.Certificate
	if p.in.Binary.CA != nil {
		// The bundle is world-readable, so a key is refused.
		if trusted, err = certs.Parse(p.in.Binary.CA); err != nil {
			return nil, nil, refuse(fault.Usage, "give a PEM file that holds only certificates", "--binary-ca: %v", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.in.Trust.Certificates)) {
		if file := p.in.Trust.Certificates[name].File; file != "" {
			settings = append(settings, envfile.Var{Name: fmt.Sprintf("trust_file_%d", len(settings)), Value: file})
		}
	}
	for _, a := range p.in.Trust.Authorities() {
		if p.in.Trust.Certificates[a.Entry].File == "" {
			trusted = append(trusted, a.Certificate)
		}
	}
	var bundle []byte
	for _, cert := range trusted {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	script = fetchScript
	if len(settings) > 0 {
		script = bytes.Replace(script, []byte(useCA), []byte(readTrustFiles+useCA), 1)
	}
	switch {
	case bundle != nil:
		p.files = append(p.files, file{fetchCAPath, 0o644, bundle})
		settings = append(settings, envfile.Var{Name: "ca", Value: fetchCAPath})
	case len(settings) > 0:
		settings = append(settings, envfile.Var{Name: "ca", Value: "/dev/null"})
	}
	return settings, script, nil
}

// sourceSettings never quotes the URL in an error: its query may be a token.
func sourceSettings(b Binary) ([]envfile.Var, error) {
	u, err := url.Parse(b.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, refuse(fault.Usage, "write it as https://HOST/PATH", "--binary-url is not an http or https URL")
	case !charset.Only(b.URL, "-._~:/?#[]@!$&'()*+,;=%"):
		return nil, refuse(fault.Usage, "percent-encode it, as %20 for a space", "--binary-url has a character that a URL cannot hold")
	case u.User != nil:
		return nil, refuse(fault.Usage, "use a signed URL, such as one with a SAS token", "--binary-url has a user name or password")
	}
	for _, archive := range []string{".tar.gz", ".tgz", ".tar", ".zip"} {
		if strings.HasSuffix(u.Path, archive) {
			return nil, refuse(fault.Usage, "name the binary itself, or its .gz", "--binary-url names a %s archive", archive)
		}
	}
	// Ignition writes hashes with this prefix, so people paste it.
	sum, err := hex.DecodeString(strings.TrimPrefix(b.SHA512, "sha512-"))
	if err != nil || len(sum) != sha512.Size {
		return nil, refuse(fault.Usage, "take the first word that `sha512sum FILE` prints", "--binary-sha512 is not 128 hexadecimal digits")
	}
	settings := []envfile.Var{{Name: "url", Value: b.URL}, {Name: "sha512", Value: hex.EncodeToString(sum)}}
	if strings.HasSuffix(u.Path, ".gz") {
		settings = append(settings, envfile.Var{Name: "gzip", Value: "yes"})
	}
	return settings, nil
}

// proxySettings leaves a URL that is in a file for the script to read on the node.
func proxySettings(in Input) []envfile.Var {
	var settings []envfile.Var
	add := func(name string, address spec.Secret) {
		switch {
		case address.File != "":
			settings = append(settings, envfile.Var{Name: name + "_file", Value: address.File})
		case address.Reveal() != "":
			settings = append(settings, envfile.Var{Name: name, Value: address.Reveal()})
		}
	}
	add("http_proxy", in.Proxy.HTTP)
	add("https_proxy", in.Proxy.HTTPS)
	if bypass, ok := envfile.Lookup(in.Proxy.Env(in.Cluster), "no_proxy"); ok {
		settings = append(settings, envfile.Var{Name: "no_proxy", Value: bypass})
	}
	return settings
}
