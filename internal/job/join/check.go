package join

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// checkHost finds whatever would stop a join and needs no cluster to find. It changes nothing,
// and a check runs it too, so that it fails as the run would.
func (j *joiner) checkHost(ctx context.Context) error {
	if err := j.checkSettings(); err != nil {
		return err
	}
	if err := j.checkConfigDir(); err != nil {
		return err
	}
	if err := checkWritable(j.Layout.KubernetesDir); err != nil {
		return err
	}
	if patches, _ := os.ReadDir(j.PatchesDir); j.PatchesDir != "" && len(patches) == 0 {
		j.warnf("There is no patch in %s. A join does not write kubeadm's patches, so put them there first.", j.PatchesDir)
	}
	if err := j.askKubeadm(ctx); err != nil {
		return err
	}
	if err := j.validateSettings(ctx); err != nil {
		return err
	}
	_, err := j.Services.IsEnabled(ctx, kubeletUnit)
	return err
}

func checkWritable(dir string) error {
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

// askKubeadm finds out which configuration it takes, and which of the phases that a plan can name it lacks.
func (j *joiner) askKubeadm(ctx context.Context) (err error) {
	if j.configVersion, err = j.Kubeadm.ConfigVersion(ctx); err != nil {
		return err
	}
	phases := j.SkipPhases
	if j.ControlPlane {
		phases = slices.Concat(phases, phasesOfARepair())
	}
	if j.missingPhases, err = j.Kubeadm.MissingPhases(ctx, j.configVersion, phases); err != nil {
		return err
	}
	for _, phase := range j.missingPhases {
		if j.skips(phase) {
			return fmt.Errorf("invalid phase name: %s: this host's kubeadm does not have it, so take it out of "+
				"the phases to skip", phase)
		}
	}
	return nil
}
