package kubetest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
)

// Upkeep is the part of a [Cluster] that endpoints and departures change.
type Upkeep struct {
	// ConfigMaps are by name. Until they are patched, kubeadm's two are made from the [Cluster]'s other fields.
	ConfigMaps map[string]kube.ConfigMap
	Pods       map[string][]kube.Pod      // by Node
	Protected  []string                   // the pods that a disruption budget keeps
	Tolerant   []string                   // the pods that come straight back under their name, with another UID
	Attached   func(node string) []string // gives a Node's volumes; it may be nil
	Stale      map[string]kube.Lease      // the Nodes whose lease is no longer renewed
	Restarted  []string                   // the DaemonSets that were annotated
}

func (s session) ConfigMap(ctx context.Context, name kube.ConfigMapName) (kube.ConfigMap, error) {
	stored, found := s.ConfigMaps[name.Name]
	switch {
	case found:
		return stored, s.change(func() error { return nil })
	case name.Name == "cluster-info":
		return s.ClusterInfo(ctx)
	case name.Name == "kubeadm-config":
		return s.KubeadmConfig(ctx)
	}
	return stored, Status(s.server, http.StatusNotFound)
}

func (s session) PatchConfigMap(ctx context.Context, name kube.ConfigMapName, patch kube.ConfigMapPatch) error {
	stored, err := s.ConfigMap(ctx, name)
	if err != nil {
		return err
	}
	maps.Copy(stored.Data, patch.Data)
	stored.Metadata.Annotations = map[string]string{}
	for key, value := range patch.Metadata.Annotations {
		if value != nil {
			stored.Metadata.Annotations[key] = *value
		}
	}
	if s.ConfigMaps == nil {
		s.ConfigMaps = map[string]kube.ConfigMap{}
	}
	s.ConfigMaps[name.Name] = stored
	return nil
}

func (s session) PodsOn(_ context.Context, node string) ([]kube.Pod, error) {
	return serve(s, func() ([]kube.Pod, error) { return slices.Clone(s.Pods[node]), nil })
}

func (s session) Evict(_ context.Context, pod kube.Pod, _ int) error {
	return s.change(func() error {
		if slices.Contains(s.Protected, pod.String()) {
			const message = "Cannot evict pod as it would violate the pod's disruption budget."
			return retry.Transient(&kube.StatusError{Server: s.server, Code: http.StatusTooManyRequests, Message: message})
		}
		for node, pods := range s.Pods {
			switch i := slices.IndexFunc(pods, func(other kube.Pod) bool { return other.String() == pod.String() }); {
			case i < 0:
			case slices.Contains(s.Tolerant, pod.String()):
				pods[i].Metadata.UID += "+"
			default:
				s.Pods[node] = slices.Delete(pods, i, i+1)
			}
		}
		return nil
	})
}

// VolumesOf takes each volume to have the name of its claim.
func (s session) VolumesOf(_ context.Context, pod kube.Pod) (volumes []string, _ error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			volumes = append(volumes, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return volumes, nil
}

func (s session) VolumesAttachedTo(_ context.Context, node string) ([]string, error) {
	if s.Attached == nil {
		return nil, nil
	}
	return s.Attached(node), nil
}

func (s session) NodeLease(_ context.Context, node string) (kube.Lease, error) {
	if lease, isStale := s.Stale[node]; isStale {
		return lease, nil
	}
	return kube.Lease{RenewTime: s.clock.Now().Truncate(10 * time.Second).String(), LeaseDurationSeconds: 40}, nil
}

func (session) Leader(context.Context, string) (string, error) { return "", kube.ErrNotFound }

func (s session) AnnotateDaemonSet(_ context.Context, name string, _ map[string]string) error {
	return s.change(func() error {
		s.Restarted = append(s.Restarted, name)
		return nil
	})
}

func (s session) DeleteNode(_ context.Context, name string) error {
	return s.change(func() error {
		delete(s.Nodes, name)
		return nil
	})
}
