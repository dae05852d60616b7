package leave

import (
	"context"
	"slices"
	"strings"

	"keelson/internal/job/repoint"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
)

const (
	// leftNote, on kubeadm-config, has the names that have left. It tells a repeated command from a mistyped one.
	leftNote = "keelson.kube/left"
	// mostNoted keeps the note well within the 256 kB that an object's annotations may have.
	mostNoted = 500
)

func (c *Cluster) notes(ctx context.Context) (notes map[string]string, err error) {
	err = c.until(ctx, "the ConfigMap kubeadm-config", func() error {
		stored, err := c.api.ConfigMap(ctx, pointers.KubeadmConfig.ConfigMapName)
		notes = stored.Metadata.Annotations
		return err
	})
	return notes, err
}

// namesThatLeft also knows the control-plane hosts that the cluster was pointed away from.
func (c *Cluster) namesThatLeft(ctx context.Context) ([]string, error) {
	notes, err := c.notes(ctx)
	return strings.Fields(notes[leftNote] + " " + notes[repoint.DepartedNote]), err
}

// NoteDeparture comes before the host's member and its Node go, so that a run that is killed can be repeated.
func (c *Cluster) NoteDeparture(ctx context.Context, d Departure) error {
	name := strings.ToLower(d.Name)
	notes, err := c.notes(ctx)
	names := strings.Fields(notes[leftNote])
	if err != nil || slices.Contains(names, name) {
		return err
	}
	var patch kube.ConfigMapPatch
	names = append(names[max(0, len(names)-mostNoted+1):], name)
	patch.Metadata.Annotations = map[string]*string{leftNote: new(strings.Join(names, " "))}
	return c.until(ctx, "a note on the ConfigMap kubeadm-config", func() error {
		return c.api.PatchConfigMap(ctx, pointers.KubeadmConfig.ConfigMapName, patch)
	})
}
