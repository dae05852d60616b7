package join

import (
	"context"
	"os"

	"keelson/internal/base/lazy"
	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// awaitNode waits until this host's kubelet reports to its Node.
func (j *joiner) awaitNode(ctx context.Context) error {
	return j.wait(j.APITimeout, "the Node to register; see the kubelet's log").Until(ctx, func() error {
		h, err := readDisk(j.Layout)
		if err != nil {
			return err
		}
		if h.identity == nil {
			return retry.Transientf("the kubelet has no certificate")
		}
		if err := h.refreshNode(ctx, j.Options); err != nil {
			return err
		}
		if h.node == nil {
			return retry.Transientf("the cluster has no Node named %q, whose kubelet points at %s",
				j.Name, h.kubeletConf.Server)
		}
		if !h.node.HasLiveKubelet() {
			return retry.Transientf("the kubelet does not report to the Node %q, which is left from earlier", j.Name)
		}
		j.host = h
		return nil
	})
}

// awaitControlPlane stands in for kubeadm's last phase, which a resumed join skips and may have failed in.
func (j *joiner) awaitControlPlane(ctx context.Context) error {
	return j.wait(j.APITimeout, "the control plane on this host").Until(ctx, func() error {
		for _, pod := range kubeadm.ControlPlanePods() {
			ready, err := j.host.api.StaticPodIsReady(ctx, pod, j.host.name)
			if err != nil {
				return err
			}
			if !ready {
				return retry.Transientf("%s is not Ready: see its container's log, and correct %s", pod, j.Layout.Manifest(pod))
			}
		}
		return nil
	})
}

const criSocketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"

var criSocketFlag = lazy.Regexp(`--container-runtime-endpoint=([^\s"]+)`)

// annotateCRISocket is the last step of kubelet-start, which a resumed join skips. "kubeadm upgrade" needs
// the annotation in the versions that pass the socket to the kubelet as a flag.
func (j *joiner) annotateCRISocket(ctx context.Context) error {
	flags, _ := os.ReadFile(j.Layout.KubeletFlags()) // a kubelet may get its flags in another way
	socket := criSocketFlag().FindSubmatch(flags)
	if socket == nil || j.host.node.Metadata.Annotations[criSocketAnnotation] != "" {
		return nil
	}
	annotations := map[string]string{criSocketAnnotation: string(socket[1])}
	return j.change("annotate the Node with its CRI socket", func() error {
		return j.host.api.PatchNode(ctx, j.host.name, kube.NodePatch{Metadata: kube.Metadata{Annotations: annotations}})
	})
}

func (j *joiner) awaitReady(ctx context.Context) error {
	if j.ReadyTimeout == 0 || j.Check {
		return nil
	}
	return j.wait(j.ReadyTimeout, "the Node, which has joined, to be Ready").Until(ctx, func() error {
		if err := j.host.refreshNode(ctx, j.Options); err != nil {
			return err
		}
		if ready, message := j.host.node.Readiness(); !ready {
			return retry.Transientf("%s", message)
		}
		return nil
	})
}
