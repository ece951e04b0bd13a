package main

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/certs"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// givenSecret is the content of every NAME/KEY that matches the pattern.
type givenSecret struct {
	pattern string
	content []byte
}

func (o *options) addSecret(content func(string) ([]byte, error)) func(string) error {
	return func(assignment string) error {
		pattern, value, ok := strings.Cut(assignment, "=")
		if _, err := path.Match(pattern, ""); err != nil || !ok || !strings.Contains(pattern, "/") {
			return errors.New("want NAME/KEY=VALUE")
		}
		data, err := content(value)
		o.secrets = append(o.secrets, givenSecret{pattern, data})
		return err
	}
}

// filler is valid base64 where its size allows, so that it also suits a file with that encoding.
func filler(size string) ([]byte, error) {
	count, err := strconv.ParseUint(size, 10, 20)
	return bytes.Repeat([]byte("eHh4"), int(count))[:count], err
}

// secretsFor returns the Secrets that the controller will look for, as far as they are to be had.
func (m *management) secretsFor(mc machine) ([]client.Object, error) {
	data := map[string]map[string][]byte{}
	add := func(name, key string, content []byte) {
		if data[name] == nil {
			data[name] = map[string][]byte{}
		}
		data[name][key] = content
	}
	want := func(name, key string) {
		if content, ok := m.secretContent(mc, name, key); ok {
			add(name, key, content)
		}
	}
	for _, f := range mc.spec.Files {
		if f.ContentFrom.IsDefined() {
			want(f.ContentFrom.Secret.Name, f.ContentFrom.Secret.Key)
		}
	}
	for _, user := range mc.spec.Users {
		if user.PasswdFrom.IsDefined() {
			want(user.PasswdFrom.Secret.Name, user.PasswdFrom.Secret.Key)
		}
	}
	certificates := secret.NewCertificatesForInitialControlPlane(&mc.spec.ClusterConfiguration)
	if mc.role == roleWorker {
		certificates = secret.NewCertificatesForWorker("")
	}
	for _, certificate := range certificates {
		name := secret.Name(mc.cluster.Name, certificate.Purpose)
		if !certificate.External {
			pair, err := m.keyPair(certificate, mc.role)
			if err != nil {
				return nil, err
			}
			add(name, secret.TLSCrtDataName, pair.Cert)
			add(name, secret.TLSKeyDataName, pair.Key)
		}
		want(name, secret.TLSCrtDataName)
		want(name, secret.TLSKeyDataName)
	}
	var secrets []client.Object
	for name, keys := range data {
		secrets = append(secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: mc.cluster.Namespace, Name: name}, Data: keys})
	}
	return secrets, nil
}

// secretContent looks in the manifests, then in the flags, then among the Secrets that CAPZ makes.
func (m *management) secretContent(mc machine, name, key string) ([]byte, bool) {
	if s, ok := m.stored[objectKey{Kind: "Secret", Namespace: mc.cluster.Namespace, Name: name}].(*corev1.Secret); ok {
		if text, ok := s.StringData[key]; ok {
			return []byte(text), true
		}
		content, ok := s.Data[key]
		return content, ok
	}
	for _, given := range m.opts.secrets {
		if matched, _ := path.Match(given.pattern, name+"/"+key); matched {
			return given.content, true
		}
	}
	if strings.HasSuffix(name, "-azure-json") && strings.HasSuffix(key, "azure.json") {
		return fmt.Appendf(nil, azureJSON, mc.cluster.Name, "00000000-1111-2222-3333-444444444444"), true
	}
	return nil, false
}

// azureJSON has the fields and layout of CAPZ v1.26's GetCloudProviderSecret (controllers/helpers.go) for a
// user-assigned identity, which is its longest usual form. It takes the cluster's name and a UUID.
const azureJSON = `{
    "cloud": "AzurePublicCloud",
    "tenantId": "%[2]s",
    "subscriptionId": "%[2]s",
    "resourceGroup": "%[1]s",
    "securityGroupName": "%[1]s-node-nsg",
    "securityGroupResourceGroup": "%[1]s",
    "location": "westeurope",
    "vmType": "vmss",
    "vnetName": "%[1]s-vnet",
    "vnetResourceGroup": "%[1]s",
    "subnetName": "node-subnet",
    "routeTableName": "%[1]s-node-routetable",
    "loadBalancerSku": "Standard",
    "loadBalancerName": "%[1]s",
    "maximumLoadBalancerRuleCount": 250,
    "useManagedIdentityExtension": true,
    "useInstanceMetadata": true,
    "enableVmssFlexNodes": true,
    "userAssignedIdentityID": "/subscriptions/%[2]s/resourceGroups/%[1]s/providers/Microsoft.ManagedIdentity/userAssignedIdentities/%[1]s-nodes"
}`

// keyPair returns one pair for each purpose, so that all machines of a run belong together.
func (m *management) keyPair(certificate *secret.Certificate, r role) (*certs.KeyPair, error) {
	if certificate.Purpose == secret.ClusterCA && m.opts.caCert != nil {
		switch {
		case m.opts.caKey != nil:
			return &certs.KeyPair{Cert: m.opts.caCert, Key: m.opts.caKey}, nil
		case r == roleWorker:
			// The controller insists on a key, although a worker never gets it.
			return &certs.KeyPair{Cert: m.opts.caCert, Key: []byte("unused")}, nil
		}
		return nil, errors.New("a control plane needs --ca-key with --ca-cert")
	}
	if m.keyPairs[certificate.Purpose] == nil {
		if err := certificate.Generate(); err != nil {
			return nil, err
		}
		m.keyPairs[certificate.Purpose] = certificate.KeyPair
	}
	return m.keyPairs[certificate.Purpose], nil
}
