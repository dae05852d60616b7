package leave

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/kube"
	"keelson/internal/retry"
)

// evictionPause keeps a disruption budget that refuses from being asked several times a second.
const evictionPause = 1500 * time.Millisecond

// Drain is how pods are moved.
type Drain struct {
	Consent Consent
	Limit   time.Duration
	Grace   int // in seconds; negative for each pod's own
}

// PodsToEvict returns the pods that a drain moves, or refuses when it would lose one without consent.
// A DaemonSet would put its pod straight back, and a static pod cannot be evicted.
func (c *Cluster) PodsToEvict(ctx context.Context, d Departure, consent Consent) ([]kube.Pod, error) {
	pods, err := c.api.PodsOn(ctx, d.Node)
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return pod.IsMirror() || pod.Controller() == "DaemonSet" })
	var bare, withData []string
	for _, pod := range pods {
		if pod.HasEnded() || pod.Metadata.DeletionTimestamp != "" {
			continue
		}
		if pod.Controller() == "" && !consent.BarePods {
			bare = append(bare, pod.String())
		}
		if pod.HasEmptyDir() && !consent.EmptyDirs {
			withData = append(withData, pod.String())
		}
	}
	if bare != nil {
		err = fmt.Errorf("%s: no controller would make these pods again: %s. Move them, or run again with "+
			"-e kubeadm_leave_delete_bare_pods=true", d.Name, strings.Join(bare, ", "))
	}
	if withData != nil {
		err = errors.Join(err, fmt.Errorf("%s: these pods would lose their emptyDir data: %s. Save it, or run again with "+
			"-e kubeadm_leave_delete_emptydir_data=true", d.Name, strings.Join(withData, ", ")))
	}
	return pods, err
}

// Cordon keeps new pods off a Node, and reports whether that is a change.
func (c *Cluster) Cordon(ctx context.Context, name string, check bool) (changed bool, err error) {
	err = c.until(ctx, "the Node to be cordoned", func() error {
		node, err := c.api.Node(ctx, name)
		if changed = changed || node != nil && !node.Spec.Unschedulable; err != nil || !changed || check {
			return err
		}
		return c.api.PatchNode(ctx, name, kube.NodePatch{Spec: kube.NodeSpec{Unschedulable: true}})
	})
	return changed, err
}

// Drain evicts a Node's pods and waits until they are gone. It returns those that it evicted, also beside an error.
func (c *Cluster) Drain(ctx context.Context, d Departure, drain Drain, check bool) (evicted []string, err error) {
	wait := retry.Wait{Clock: c.machine.Clock, Limit: drain.Limit, For: "the pods on " + d.Node + " to go"}
	err = wait.Until(ctx, func() error {
		pods, err := c.PodsToEvict(ctx, d, drain.Consent)
		if err != nil {
			return err
		}
		node, err := c.api.Node(ctx, d.Node)
		if err != nil {
			return err
		}
		var left []string
		for _, pod := range pods {
			if pod.Metadata.DeletionTimestamp == "" {
				if err := c.evict(ctx, pod, drain.Grace, check); err != nil {
					left = append(left, fmt.Sprintf("%s (%s)", pod, reasonOf(err)))
					continue
				}
				evicted = append(evicted, pod.String())
			}
			// Only a kubelet at work confirms that a pod has stopped.
			if d.KubeletRuns && node.HasLiveKubelet() && !check {
				left = append(left, pod.String()+" (it is still stopping)")
			}
		}
		if left == nil {
			return nil
		}
		_ = c.machine.Clock.Sleep(ctx, evictionPause) // the wait sees an ended context too
		return retry.Transientf("these are left: %s. Make room for them and run again, or raise "+
			"kubeadm_leave_drain_timeout. To keep the Node, run `kubectl uncordon %s`", strings.Join(left, "; "), d.Node)
	})
	slices.Sort(evicted)
	return slices.Compact(evicted), err
}

func (c *Cluster) evict(ctx context.Context, pod kube.Pod, grace int, check bool) error {
	if check {
		return nil
	}
	if err := c.api.Evict(ctx, pod, grace); !errors.Is(err, kube.ErrNotFound) {
		return err
	}
	return nil
}

func reasonOf(err error) string {
	if status, ok := errors.AsType[*kube.StatusError](err); ok && status.Message != "" {
		return strings.TrimSuffix(status.Message, ".")
	}
	return err.Error()
}
