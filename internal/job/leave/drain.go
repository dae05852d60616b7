package leave

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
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

// Drain evicts the pods that a Node has now, and waits until they and their volumes are gone. It returns those that
// it evicted, also beside an error. A pod that comes later tolerates the cordon, and so would each of its successors.
func (c *Cluster) Drain(ctx context.Context, d Departure, drain Drain, check bool) (evicted []string, err error) {
	doomed := map[string]bool{} // by UID
	err = c.until(ctx, "the list of pods", func() error {
		pods, err := c.PodsToEvict(ctx, d, drain.Consent)
		for _, pod := range pods {
			doomed[pod.Metadata.UID] = true
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	wait := retry.Wait{Clock: c.machine.Clock, Limit: drain.Limit, For: "the pods on " + d.Node + " to go"}
	err = wait.Until(ctx, func() error {
		pods, err := c.api.PodsOn(ctx, d.Node)
		if err != nil {
			return err
		}
		node, err := c.api.Node(ctx, d.Node)
		if err != nil {
			return err
		}
		// Only a kubelet at work confirms that a pod has stopped, or lets a volume go.
		confirms := d.KubeletRuns && node.HasLiveKubelet() && !check
		var left []string
		for _, pod := range pods {
			if !doomed[pod.Metadata.UID] {
				continue
			}
			if pod.Metadata.DeletionTimestamp == "" {
				if err := c.evict(ctx, pod, drain.Grace, check); err != nil {
					left = append(left, fmt.Sprintf("%s (%s)", pod, reasonOf(err)))
					continue
				}
				evicted = append(evicted, pod.String())
			}
			if confirms {
				left = append(left, pod.String()+" (it is still stopping)")
			}
		}
		if left == nil && confirms {
			err = c.checkDetached(ctx, d.Node, pods)
		} else if left != nil {
			err = retry.Transientf("these are left: %s. Make room for them and run again, or raise "+
				"kubeadm_leave_drain_timeout. To keep the Node, run `kubectl uncordon %s`", strings.Join(left, "; "), d.Node)
		}
		if err != nil {
			_ = c.machine.Clock.Sleep(ctx, evictionPause) // the wait sees an ended context too
		}
		return err
	})
	slices.Sort(evicted)
	return slices.Compact(evicted), err
}

// checkDetached returns nil when a Node has only the volumes of the pods that stay. kubelet must unmount each other
// one, or its next pod waits six minutes for a forced detach.
func (c *Cluster) checkDetached(ctx context.Context, node string, staying []kube.Pod) error {
	attached, err := c.api.VolumesAttachedTo(ctx, node)
	if err != nil || len(attached) == 0 {
		return err
	}
	for _, pod := range staying {
		inUse, err := c.api.VolumesOf(ctx, pod)
		if err != nil {
			return err
		}
		attached = slices.DeleteFunc(attached, func(volume string) bool { return slices.Contains(inUse, volume) })
	}
	if len(attached) == 0 {
		return nil
	}
	return retry.Transientf("these volumes are still attached: %s. See `kubectl get volumeattachments` and run again, "+
		"or raise kubeadm_leave_drain_timeout", strings.Join(attached, ", "))
}

func (c *Cluster) evict(ctx context.Context, pod kube.Pod, grace int, check bool) error {
	if check {
		return nil
	}
	// After a conflict, the next list shows whether the pod has gone.
	return kube.IgnoreMissing(c.api.Evict(ctx, pod, grace))
}

func reasonOf(err error) string {
	if status, ok := errors.AsType[*kube.StatusError](err); ok && status.Message != "" {
		return strings.TrimSuffix(status.Message, ".")
	}
	return err.Error()
}
