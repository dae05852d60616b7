package join

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"time"

	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
	"keelson/internal/safefile"
)

const (
	criSocketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"
	// balancerGrace is how long a balancer on this host may take to start. It is often a static pod.
	balancerGrace = time.Minute
)

var criSocketFlag = regexp.MustCompile(`--container-runtime-endpoint=([^\s"]+)`)

// finish waits for the Node, which kubeadm does not always do, and closes the journal.
func (j *joiner) finish(resumed bool) error {
	var h *host
	err := retry.For(j.APITimeout, "the Node to register; see the kubelet's log", func() (err error) {
		if h, err = readDisk(j.Layout); err != nil {
			return err
		} else if h.identity == nil {
			return retry.Transientf("the kubelet has no certificate")
		} else if err := h.findNode(j.Servers); err != nil {
			return err
		} else if h.node == nil {
			return retry.Transientf("the cluster has no Node named %q, whose kubelet points at %s", j.Name, h.kubelet.Server)
		} else if !h.node.Reports() {
			return retry.Transientf("the kubelet does not report to the Node %q, which is left from earlier", j.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if resumed && j.ControlPlane && h.hasManifests && !j.skips("wait-control-plane") {
		if err := j.awaitControlPlane(h); err != nil {
			return inPhase("wait-control-plane", err)
		}
	}
	if err := j.annotateCRISocket(h); err != nil {
		return err
	}
	var grace time.Duration
	if api.IsLocal(j.KubeletServer) {
		grace = min(j.APITimeout, balancerGrace)
	}
	if err := j.pointKubelet(h, grace); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(j.Layout.bootstrapConf()), os.RemoveAll(j.Layout.journal())); err != nil {
		return err
	}
	return j.awaitReady(h)
}

// awaitControlPlane stands in for kubeadm's last phase, which a resumed join skips and may have failed in.
func (j *joiner) awaitControlPlane(h *host) error {
	return retry.For(j.APITimeout, "the control plane on this host", func() error {
		for _, pod := range controlPlanePods {
			if ready, err := h.client.StaticPodIsReady(context.Background(), pod, h.name); err != nil {
				return err
			} else if !ready {
				return retry.Transientf("%s is not Ready: see its container's log, and correct %s", pod, j.Layout.manifest(pod))
			}
		}
		return nil
	})
}

// annotateCRISocket is the last step of kubelet-start, which a resumed join skips. "kubeadm upgrade" needs
// the annotation in the versions that pass the socket to the kubelet as a flag.
func (j *joiner) annotateCRISocket(h *host) error {
	flags, _ := os.ReadFile(j.Layout.kubeletFlags()) // a kubelet may get its flags in another way
	socket := criSocketFlag.FindSubmatch(flags)
	if socket == nil || h.node.Metadata.Annotations[criSocketAnnotation] != "" {
		return nil
	}
	patch := map[string]api.Metadata{"metadata": {Annotations: map[string]string{criSocketAnnotation: string(socket[1])}}}
	return j.act("annotate the Node with its CRI socket", func() error {
		return h.client.Do(context.Background(), http.MethodPatch, api.NodePath(h.name), patch, nil)
	})
}

// pointKubelet points a worker's kubelet at KubeletServer, but never away from a server that works to one that does not.
func (j *joiner) pointKubelet(h *host, grace time.Duration) error {
	if j.ControlPlane || h.hasManifests || j.KubeletServer == "" || j.KubeletServer == h.kubelet.Server {
		return nil
	}
	err := retry.For(grace, "an answer", func() error {
		_, err := api.New(j.KubeletServer, h.credentials()).Node(context.Background(), h.name)
		return err
	})
	if err != nil {
		j.warnf("The kubelet still points at %s, since %s does not serve the cluster. Run again once it does: %s", h.kubelet.Server, j.KubeletServer, err)
		return nil
	}
	// The journal makes the next run restart the kubelet, should this one die between the two steps.
	pending := &journal{path: j.Layout.journal(), Made: map[string]string{}}
	if !j.Check {
		if err := pending.save(); err != nil {
			return err
		}
	}
	if err := j.edit(j.Layout.kubeletConf(), h.kubelet.WithServer(j.KubeletServer), safefile.Options{}); err != nil {
		return err
	}
	if err := j.systemctl("restart"); err != nil || j.Check {
		return err
	}
	return os.Remove(pending.path)
}

func (j *joiner) awaitReady(h *host) error {
	if j.ReadyTimeout == 0 || j.Check {
		return nil
	}
	return retry.For(j.ReadyTimeout, "the Node, which has joined, to be Ready", func() error {
		if err := h.findNode(j.Servers); err != nil {
			return err
		}
		if ready, message := h.node.Readiness(); !ready {
			return retry.Transientf("%s", message)
		}
		return nil
	})
}

func (j *joiner) systemctl(verb string) error {
	return j.act(verb+" the kubelet", func() error {
		if output, err := exec.Command("systemctl", verb, "kubelet").CombinedOutput(); err != nil {
			return fmt.Errorf("cannot %s the kubelet: %w: %s", verb, err, output)
		}
		return nil
	})
}
