package main

import (
	"context"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/locking"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/reconcilers/kubeadmconfig"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// machineName names the Machine, its KubeadmConfig and the Secret with the result. It is not in the data.
const machineName = "capi-bootstrap-machine"

// result is what the program prints for one machine.
type result struct {
	Kind    string                        `json:"kind"`
	Name    string                        `json:"name"`
	Cluster string                        `json:"cluster"`
	Pool    string                        `json:"pool"`
	Role    role                          `json:"role"`
	Format  bootstrapv1.Format            `json:"format"`
	Data    string                        `json:"data"`
	Files   []file                        `json:"files"`
	Spec    bootstrapv1.KubeadmConfigSpec `json:"spec"`
}

// bootstrap runs the bootstrap controller for one machine, against a fake client.
func (m *management) bootstrap(ctx context.Context, mc machine) (result, error) {
	r := result{Kind: mc.source.Kind, Name: mc.source.Name, Cluster: mc.cluster.Name, Pool: mc.pool, Role: mc.role, Spec: mc.spec}
	owner := newOwner(mc)
	config, err := m.newConfig(ctx, mc, owner)
	if err != nil {
		return r, err
	}
	cluster, err := m.provisionedCluster(mc)
	if err != nil {
		return r, err
	}
	// A file's template may ask for the control plane's version.
	controlPlane := &controlplanev1.KubeadmControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}}
	controlPlane.Spec.Version = mc.version
	kind := kindOf(controlPlane)
	cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: kind.Group, Kind: kind.Kind, Name: controlPlane.Name}
	secrets, err := m.secretsFor(mc)
	if err != nil {
		return r, err
	}

	c := newClient(append(secrets, cluster, controlPlane, contractCRD(kind), owner, config)...)
	controller := &kubeadmconfig.Reconciler{
		Client:              c,
		SecretCachingClient: c,
		APIReader:           c,
		ClusterCache:        clustercache.NewFakeClusterCache(c, client.ObjectKeyFromObject(cluster)),
		KubeadmInitLock:     locking.NewControlPlaneInitMutex(c),
		TokenTTL:            kubeadmconfig.DefaultTokenTTL,
	}
	if err := reconcileTwice(ctx, controller, config); err != nil {
		return r, err
	}
	var data corev1.Secret
	if err := c.Get(ctx, client.ObjectKeyFromObject(config), &data); err != nil {
		return r, fmt.Errorf("the controller wrote no bootstrap data: %w", err)
	}
	r.Format = bootstrapv1.Format(data.Data["format"])
	r.Data = string(data.Data["value"])
	r.Files, err = filesOf(r.Format, data.Data["value"])
	return r, err
}

func newOwner(mc machine) *clusterv1.Machine {
	owner := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: mc.cluster.Namespace, Name: machineName, UID: machineName},
		Spec:       clusterv1.MachineSpec{ClusterName: mc.cluster.Name, Version: mc.version},
	}
	if mc.role != roleWorker {
		owner.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
	}
	return owner
}

// newConfig admits the machine's own KubeadmConfig. Controllers create it in the stored version, whose
// schema is stricter than the one that a v1beta1 template has passed.
func (m *management) newConfig(ctx context.Context, mc machine, owner *clusterv1.Machine) (client.Object, error) {
	config := &bootstrapv1.KubeadmConfig{Spec: *mc.spec.DeepCopy()}
	config.Namespace = owner.Namespace
	config.Name = machineName
	config.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, kindOf(owner))}
	if m.opts.token != "" && mc.role != roleInit {
		config.Spec.JoinConfiguration.Discovery.BootstrapToken.Token = m.opts.token
	}
	return m.api.create(ctx, config)
}

// provisionedCluster returns the Cluster as it is when the machine's turn comes.
func (m *management) provisionedCluster(mc machine) (*clusterv1.Cluster, error) {
	cluster := mc.cluster.DeepCopy()
	cluster.Spec.Paused = nil
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	if mc.role != roleInit {
		conditions.Set(cluster, metav1.Condition{
			Type:   clusterv1.ClusterControlPlaneInitializedCondition,
			Status: metav1.ConditionTrue,
			Reason: clusterv1.ClusterControlPlaneInitializedReason,
		})
	}
	endpoint := m.opts.endpoint
	if endpoint == "" {
		if cluster.Spec.ControlPlaneEndpoint.IsValid() {
			return cluster, nil
		}
		// About as long as the name of a public load balancer in Azure.
		endpoint = cluster.Name + "-1a2b3c4d.westeurope.cloudapp.invalid:6443"
	}
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil {
		return nil, fmt.Errorf("--endpoint: %w", err)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("--endpoint: %w", err)
	}
	cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: host, Port: int32(number)}
	return cluster, nil
}
