package etcdrestore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"keelson/internal/base/retry"
	"keelson/internal/engine/survey"
	"keelson/internal/system/kube"
	"keelson/internal/system/program"
)

// excludedFromBalancers is the other label that kubeadm gives a control-plane Node.
const excludedFromBalancers = "node.kubernetes.io/exclude-from-external-load-balancers"

// MarkNode gives a control-plane host that joined after the snapshot its Node again, with its marks. Its kubelet would
// register one that has none, and any pod could then run beside the CAs' keys. So this comes before kubelet's restart.
func MarkNode(ctx context.Context, machine survey.Machine, wanted kube.Marks, limit time.Duration) (bool, error) {
	entry := machine.Read(ctx, "", survey.Sections{Identity: true, ControlPlane: true})
	if entry.APIServer == nil || entry.Node.Name == "" {
		return false, nil // it has not joined
	}
	admin, err := machine.AdminCredentials()
	if err != nil {
		return false, err
	}
	labels := map[string]string{kube.ControlPlaneRole: "", excludedFromBalancers: ""}
	maps.Copy(labels, wanted.Labels)
	wanted.Labels = labels

	api := machine.Dial(strings.TrimSuffix(entry.APIServer.ReadyURL, "/readyz"), admin)
	name, changed := entry.Node.Name, false
	err = retry.Wait{Clock: machine.Clock, Limit: limit, For: "its API server"}.Until(ctx, func() error {
		node, err := api.Node(ctx, name)
		switch {
		case err != nil || node.IsControlPlane(): // one that the snapshot has is as the user left it
		case node == nil:
			metadata, spec := registrationOf(ctx, machine)
			maps.Copy(metadata.Labels, wanted.Labels)
			metadata.Name, spec.Taints = name, kube.MergeTaints(spec.Taints, wanted.Taints)
			changed, err = true, api.CreateNode(ctx, metadata, spec)
		default:
			changed, err = true, api.PatchNode(ctx, name, wanted.MissingFrom(node).PatchFor(node))
		}
		if errors.Is(err, kube.ErrConflict) || kube.IsDenied(err) { // one that has just started denies everyone
			return retry.Transient(err)
		}
		return err
	})
	if err != nil || !changed {
		return changed, err
	}
	// A kubelet that starts on a Node with no capacity yet rejects every pod, the control plane's too.
	wait := retry.Wait{Clock: machine.Clock, Limit: limit, For: "its kubelet to report to the new Node"}
	return changed, wait.Until(ctx, func() error {
		node, err := api.Node(ctx, name)
		if err == nil && !node.HasLiveKubelet() {
			err = errors.New("it has no status")
		}
		return retry.Transient(err)
	})
}

// registrationOf returns what kubelet gives only a Node that it makes itself. What cannot be read adds nothing.
func registrationOf(ctx context.Context, machine survey.Machine) (metadata kube.Metadata, spec kube.NodeSpec) {
	metadata.Labels = map[string]string{}
	unit, _ := machine.Services.Describe(ctx, "kubelet")
	command, err := program.OfUnit("kubelet", unit)
	if err != nil {
		return metadata, spec
	}
	var config struct {
		ProviderID string       `yaml:"providerID"`
		Taints     []kube.Taint `yaml:"registerWithTaints"`
	}
	text, _ := os.ReadFile(command.File("config"))
	_ = yaml.Unmarshal(text, &config)
	flags := command.Flags
	spec.ProviderID, spec.Taints = cmp.Or(flags.Get("provider-id"), config.ProviderID), config.Taints
	for _, label := range flags.List("node-labels") {
		key, value, _ := strings.Cut(label, "=")
		metadata.Labels[key] = value
	}
	taints := flags.List("register-with-taints")
	if flags.Get("cloud-provider") == "external" { // the cloud's controller sets up only a Node with this
		taints = append(taints, "node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule")
	}
	for _, text := range taints {
		if taint, err := kube.ParseTaint(text); err == nil {
			spec.Taints = kube.MergeTaints(spec.Taints, []kube.Taint{taint})
		}
	}
	return metadata, spec
}
