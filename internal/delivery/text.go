package delivery

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"

	"go.yaml.in/yaml/v3"
)

// isPlain reports whether content may travel as text; all else goes as base64. On its way to a node, a
// document may pass through:
//
//   - clusterctl, envsubst and coreos-cloudinit, which each rewrite some use of "$";
//   - jinja and Go templates, which start at "{{", "{%" and "{#";
//   - Cluster API, which pastes it into a YAML block that keeps only printable lines, takes its
//     indentation from the first, and ends in one newline.
func isPlain(content []byte) bool {
	if len(content) == 0 {
		return true
	}
	if content[0] <= ' ' || !bytes.HasSuffix(content, []byte("\n")) || bytes.HasSuffix(content, []byte("\n\n")) {
		return false
	}
	for _, risky := range []string{"$", "{{", "{%", "{#", " \n"} {
		if bytes.Contains(content, []byte(risky)) {
			return false
		}
	}
	return !bytes.ContainsFunc(content, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') })
}

// textOrBase64 returns the content and encoding fields that cloud-init and Cluster API share.
func textOrBase64(content []byte) (text, encoding string) {
	if isPlain(content) {
		return string(content), ""
	}
	return base64.StdEncoding.EncodeToString(content), "base64"
}

func dataURL(content []byte) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString(content)
}

func permissions(mode fs.FileMode) string { return fmt.Sprintf("%04o", uint32(mode)) }

// octal is a mode that YAML shows as people write it.
type octal fs.FileMode

func (o octal) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: permissions(fs.FileMode(o))}, nil
}

func encodeYAML[T any](header string, document T) ([]byte, error) {
	out := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return out.Bytes(), err
}
