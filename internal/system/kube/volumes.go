package kube

import (
	"context"
	"errors"
	"net/url"
)

// Volume is a pod's volume.
type Volume struct {
	Name                  string
	EmptyDir, Ephemeral   *struct{}
	PersistentVolumeClaim *Claim
}

// Claim names a PersistentVolumeClaim of the pod's namespace.
type Claim struct{ ClaimName string }

func (c *client) VolumesOf(ctx context.Context, pod Pod) (volumes []string, err error) {
	claims := "/api/v1/namespaces/" + url.PathEscape(pod.Metadata.Namespace) + "/persistentvolumeclaims/"
	for _, volume := range pod.Spec.Volumes {
		name := pod.Metadata.Name + "-" + volume.Name // that of an ephemeral volume's claim
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		claim, err := get[struct{ Spec struct{ VolumeName string } }](ctx, c, claims+url.PathEscape(name))
		if err == nil {
			volumes = append(volumes, claim.Spec.VolumeName)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return volumes, nil
}

func (c *client) VolumesAttachedTo(ctx context.Context, node string) (volumes []string, err error) {
	type attachment struct {
		Spec struct {
			NodeName string
			Source   struct{ PersistentVolumeName string }
		}
	}
	// The API has no selector for the Node.
	all, err := list[attachment](ctx, c, "/apis/storage.k8s.io/v1/volumeattachments", url.Values{})
	for _, one := range all {
		if name := one.Spec.Source.PersistentVolumeName; one.Spec.NodeName == node && name != "" {
			volumes = append(volumes, name)
		}
	}
	return volumes, err
}
