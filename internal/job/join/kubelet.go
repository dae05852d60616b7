package join

import (
	"context"
	"os"
	"time"

	"keelson/internal/base/safefile"
	"keelson/internal/system/kube"
	"keelson/internal/system/staticpod"
)

const (
	kubeletUnit = "kubelet"
	// podStart is how long a static pod may take to start.
	podStart = time.Minute
)

func (j *joiner) stopKubelet(ctx context.Context) error {
	return j.change("stop the kubelet", func() error { return j.Services.Stop(ctx, kubeletUnit) })
}

func (j *joiner) restartKubelet(ctx context.Context) error {
	return j.change("restart the kubelet", func() error { return j.Services.Restart(ctx, kubeletUnit) })
}

// enableKubelet makes the node survive a reboot. kubeadm starts the kubelet, and only warns when it is not enabled.
func (j *joiner) enableKubelet(ctx context.Context) error {
	if enabled, err := j.Services.IsEnabled(ctx, kubeletUnit); enabled || err != nil {
		return err
	}
	return j.change("enable the kubelet at boot", func() error { return j.Services.Enable(ctx, kubeletUnit) })
}

// pointNewKubelet is [joiner.pointKubelet] for a kubelet that may have yet to start the balancer.
func (j *joiner) pointNewKubelet(ctx context.Context) error {
	return j.pointKubelet(ctx, j.balancerGrace())
}

// balancerGrace is how long to wait for KubeletServer. On a host with no static pod, nothing is about to start.
func (j *joiner) balancerGrace() time.Duration {
	if pods, _ := staticpod.All(j.Layout.ManifestDir()); len(pods) > 0 && kube.IsLocal(j.KubeletServer) {
		return min(j.APITimeout, podStart)
	}
	return 0
}

// pointKubelet points a worker's kubelet at KubeletServer, but only once that serves the cluster.
func (j *joiner) pointKubelet(ctx context.Context, grace time.Duration) error {
	h := j.host
	if j.ControlPlane || h.hasManifests || j.KubeletServer == "" || j.KubeletServer == h.kubeletConf.Server {
		return nil
	}
	_, err := kube.Ask(ctx, j.wait(grace, "an answer"), []string{j.KubeletServer}, h.askForNode(j.Options))
	if err != nil {
		j.warnf("The kubelet still points at %s, since %s does not serve the cluster. Run again once it does: %s",
			h.kubeletConf.Server, j.KubeletServer, err)
		return nil
	}
	// The journal makes the next run restart the kubelet, should this one die between the two steps.
	pending := &journal{path: journalPath(j.Layout), Made: map[string]string{}}
	if !j.Check {
		if err := pending.save(); err != nil {
			return err
		}
	}
	if err := j.edit(j.Layout.KubeletConf(), h.kubeletConf.WithServer(j.KubeletServer), safefile.Options{}); err != nil {
		return err
	}
	if err := j.restartKubelet(ctx); err != nil || j.Check {
		return err
	}
	return os.Remove(pending.path)
}
