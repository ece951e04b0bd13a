package kubeadmspec

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeagent/nodeagent/internal/delivery/customdata"
	"github.com/nodeagent/nodeagent/internal/delivery/yamledit"
	"github.com/nodeagent/nodeagent/internal/model/facts"
)

// Size is an estimate from above of a machine's custom data. It follows the templates of Cluster API 1.14, in
// bootstrap/kubeadm/pkg, and test/conformance/inject holds it against them.
type Size struct {
	customdata.Size
	// Unknown lists the Secrets' keys that are not at hand, and so count as short.
	Unknown []string
}

// What is not in the object.
const (
	// The Azure provider's azure.json, with a service principal, holds the cluster's name several times.
	azureJSONSize  = 840
	azureJSONLines = 22
	azureJSONNames = 9
	// unknownNameLength is for a cluster whose name is still a variable.
	unknownNameLength = 16
	// unknownSecretSize suits a password or a token.
	unknownSecretSize = 48
)

// format holds the bytes that Cluster API puts around each thing.
type format struct {
	// fixed is the document without files and commands, but with kubeadm's unit or script.
	fixed                       int
	file, owner, command, mount int
	// text measures a file's content.
	text func(content []byte) int
	// perLine and perPEMByte, in hundredths, are what text adds to a key or a certificate.
	perLine, perPEMByte int
}

var (
	ignition    = format{fixed: 1010, file: 92, owner: 38, command: 3, mount: 160, text: customdata.PercentEncodedSize, perLine: 2, perPEMByte: 7}
	cloudConfig = format{fixed: 575, file: 51, owner: 12, command: 7, mount: 20, text: customdata.IndentedSize, perLine: 6}
)

// Machine is what the size depends on beyond the object. Zero values stand for what is not known.
type Machine struct {
	ControlPlane bool
	Version      facts.Version
	Cluster      string
	// Endpoint is the API server's host.
	Endpoint string
}

func (m Machine) nameLength() int { return cmp.Or(len(m.Cluster), unknownNameLength) }

// fill gives the variables whose kind of value is known that value's length. Any other keeps its own, which is
// exact for one that the node fills in.
func (m Machine) fill(text string) string {
	return yamledit.FillVariables(text, func(v string) string {
		switch {
		case v == "${CLUSTER_NAME}", strings.HasPrefix(v, "{{ .builtin."):
			return strings.Repeat("x", m.nameLength())
		case strings.HasPrefix(v, "${KUBERNETES_VERSION"):
			return "v1.30.10"
		}
		return v
	})
}

// Size estimates for the machine with the most custom data: of a control plane, the first or one that joins.
func (s *Spec) Size(m Machine) Size {
	f := cloudConfig
	if s.Ignition {
		f = ignition
	}
	size := Size{Size: customdata.Size{Total: f.fixed}}
	for _, file := range s.Files {
		if file.Listed {
			size.Add(file.Path, s.fileSize(f, file, m))
		}
		if file.Secret != "" && !file.Known && !isAzureJSON(file) {
			size.Unknown = append(size.Unknown, file.Secret)
		}
	}
	size.Add("the commands", s.commandsSize(f, m))
	size.Add("kubeadm's config", f.text([]byte(m.fill(s.kubeadmConfig(m)))))
	if m.ControlPlane {
		size.Add("the cluster's keys", s.keysSize(f))
	}
	if s.Node.Get("joinConfiguration", "discovery", "file", "kubeConfig") != nil {
		const kubeconfigWithCA = 1980
		size.Add("the discovery kubeconfig", kubeconfigWithCA)
	}
	if s.additional != nil {
		size.Add("additionalConfig", additionalSize(s.additional.Root, m))
	}
	for _, key := range []string{"users", "ntp", "diskSetup", "mounts"} {
		size.Add(key, s.sectionSize(f, key, m))
	}
	return size
}

func isAzureJSON(f File) bool { return path.Base(f.Path) == "azure.json" }

func (s *Spec) fileSize(f format, file File, m Machine) int {
	size := f.file + len(file.Path)
	if owner := file.Node.Text("owner"); owner != "" {
		size += f.owner + len(owner)
	}
	encoding := file.Node.Text("encoding")
	content := file.Content
	switch {
	case !s.Ignition && file.Secret == "" && encoding != "":
		content = []byte(file.Node.Text("content"))
	case !s.Ignition && file.Known && encoding != "":
		content = make([]byte, (len(content)+2)/3*4)
	case file.Known && encoding == "" && file.Secret == "":
		content = []byte(m.fill(string(content)))
	case file.Known:
	case file.Secret == "":
		content = []byte(file.Node.Text("content"))
	case isAzureJSON(file):
		punctuation := strings.Repeat(`    "": "",`+"\n", azureJSONLines)
		content = []byte(punctuation + strings.Repeat("x", azureJSONSize+azureJSONNames*m.nameLength()-len(punctuation)))
	default:
		content = bytes.Repeat([]byte("x"), unknownSecretSize)
	}
	if encoding == "" && !bytes.HasSuffix(content, []byte("\n")) {
		size += 3
	}
	if encoding != "" && !s.Ignition {
		size += len(`    encoding: ""`+"\n") + len(encoding)
	}
	return size + f.text(content)
}

func (s *Spec) commandsSize(f format, m Machine) (size int) {
	for _, c := range s.Commands {
		if s.Ignition {
			size += f.command + f.text([]byte(m.fill(c.Text)))
		} else {
			size += f.command + len(strconv.Quote(m.fill(c.Text))) - 2
		}
	}
	return size
}

// keysSize is for three CAs and the service accounts' key pair, in PEM.
func (s *Spec) keysSize(f format) int {
	key, certificate, public := 1679, 1080, 451 // RSA with 2048 bits
	switch s.Node.Text("clusterConfiguration", "encryptionAlgorithm") {
	case "RSA-3072":
		key, certificate, public = 2459, 1500, 625
	case "RSA-4096":
		key, certificate, public = 3247, 1850, 800
	case "ECDSA-P256":
		key, certificate, public = 241, 620, 178
	case "ECDSA-P384":
		key, certificate, public = 306, 700, 215
	}
	const files, nameLength, lineLength = 8, 11, 64
	dir := cmp.Or(s.Node.Text("clusterConfiguration", "certificatesDir"), "/etc/kubernetes/pki")
	pem := 4*key + 3*certificate + public
	return pem + pem*f.perPEMByte/100 + (pem/lineLength+files)*f.perLine + files*(f.file+f.owner+len("root:root")+len(dir)+nameLength)
}

// sectionSize is for the sections that Cluster API translates field by field.
func (s *Spec) sectionSize(f format, key string, m Machine) int {
	node := s.Node.Get(key)
	if len(node.Items()) == 0 {
		return 0
	}
	if !s.Ignition {
		return len(appendYAML(nil, node, 2, false)) + len(key) + 4*len(node.Items())
	}
	size := ignitionSize(node, m)
	switch key {
	case "mounts":
		for _, d := range s.Disks {
			if d.MountPoint != "" {
				size += f.mount + len(d.MountPoint) // it is the unit's name too
			}
		}
	case "ntp":
		const ntpConf = 850
		if node.Text("enabled") == "false" {
			return 0
		}
		return ntpConf + 2*size
	case "users":
		const sudoers, sshdConfig = 110, 500
		for _, user := range node.Items() {
			if user.Text("sudo") != "" {
				size += sudoers + 2*len(user.Text("name")) + f.text([]byte(user.Text("sudo"))) - len(user.Text("sudo"))
			}
		}
		if slices.ContainsFunc(node.Items(), func(user *yamledit.Node) bool { return user.Text("lockPassword") == "false" }) {
			size += sshdConfig
		}
	case "diskSetup":
		size += 30 * len(node.Items("filesystems"))
	}
	return size
}

func additionalSize(root *yamledit.Node, m Machine) int {
	size := ignitionSize(root, m)
	for _, section := range root.Items() {
		switch section.Key { // each of these becomes a file or a unit
		case "etcd", "flannel":
			size += 240
		case "update", "locksmith", "docker":
			size += 110
		}
	}
	return size
}

// ignitionSize measures a part of a Container Linux Config as JSON, which has nearly the same shape.
func ignitionSize(n *yamledit.Node, m Machine) int {
	if n.IsNull() {
		return 0
	}
	size := len(`"",`)
	switch n.Key {
	case "remote": // Ignition has no such level
		size = -len(`"remote":`) + len("source") - len("url")
	case "verification": // the file's own share has the key
		return len(`"hash":"sha512-"`) + len(n.Text("hash", "sum"))
	}
	if n.Key != "" {
		size += len(n.Key) + len(`"":`)
	}
	switch text := m.fill(n.Text()); n.Key {
	case "inline":
		size += len("data:,") + customdata.PercentEncodedSize(n.Bytes())
	default:
		// JSON escapes the first three with one more byte, and Go the others with five.
		for i := range len(text) {
			switch text[i] {
			case '\n', '"', '\\', '\t':
				size++
			case '<', '>', '&':
				size += 5
			}
		}
		size += len(text)
	}
	if n.Get("path") != nil {
		size += len(`"filesystem":"root",`)
		if n.Parent().Key == "files" {
			size += len(`"verification":{},`)
		}
		if n.Parent().Key == "files" && n.Get("contents") == nil {
			size += len(`"contents":{"source":"data:,"},`)
		}
	}
	for _, child := range n.Items() {
		size += ignitionSize(child, m)
	}
	return size
}
