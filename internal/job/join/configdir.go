package join

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/system/kubeadm"
)

// UseConfigDir keeps the node's files in kubespray's kube_config_dir. kubeadm's own folder is compiled into it, so a
// join makes that a link. A host that has files there, and none of a node's in the other, goes on using it.
func (o *Options) UseConfigDir(dir string) {
	own, wanted := o.Layout, o.Layout
	wanted.KubernetesDir = filepath.Clean(dir)
	if dir == "" || isSameDir(own.KubernetesDir, wanted.KubernetesDir) {
		return
	}
	if isUnused(own) || exists(wanted.KubeletConf()) && !exists(own.KubeletConf()) {
		o.Layout, o.kubeadmLayout = wanted, &own
	} else {
		o.unusedConfigDir = dir
	}
}

func isSameDir(one, other string) bool {
	first, _ := os.Stat(one) // a missing one is not the same as any
	second, _ := os.Stat(other)
	return one == other || os.SameFile(first, second)
}

// isUnused allows the empty folder of manifests that kubelet's package makes.
func isUnused(layout kubeadm.Layout) bool {
	entries, err := os.ReadDir(layout.KubernetesDir)
	manifests, _ := os.ReadDir(layout.ManifestDir())
	isOther := func(entry fs.DirEntry) bool { return entry.Name() != filepath.Base(layout.ManifestDir()) }
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(manifests) == 0 && !slices.ContainsFunc(entries, isOther)
}

func (j *joiner) checkConfigDir() error {
	if j.unusedConfigDir != "" {
		j.warnf("kubeadm writes this host's kubeconfigs and manifests in %s, which has files, and not in %s. "+
			"To keep them there, move those files and make %[1]s a link.", j.Layout.KubernetesDir, j.unusedConfigDir)
	}
	if j.kubeadmLayout != nil && !isUnused(*j.kubeadmLayout) {
		return fmt.Errorf("this host's node is in %s, and kubeadm writes only in %s, which has other files: "+
			"move those into the first, and run again", j.Layout.KubernetesDir, j.kubeadmLayout.KubernetesDir)
	}
	return nil
}

func (a *attempt) linkConfigDir(context.Context) error {
	own := a.kubeadmLayout
	if own == nil || isSameDir(own.KubernetesDir, a.Layout.KubernetesDir) {
		return nil
	}
	return a.change("link "+own.KubernetesDir+" to "+a.Layout.KubernetesDir, func() error {
		for _, empty := range filter(exists, own.ManifestDir(), own.KubernetesDir) {
			if err := os.Remove(empty); err != nil {
				return err
			}
		}
		return os.Symlink(a.Layout.KubernetesDir, own.KubernetesDir)
	})
}

// asKubeadmSees returns the path by which kubeadm names one of its own files in a preflight check.
func (o *Options) asKubeadmSees(path string) string {
	if rest, isInside := strings.CutPrefix(path, o.Layout.KubernetesDir+"/"); isInside && o.kubeadmLayout != nil {
		return filepath.Join(o.kubeadmLayout.KubernetesDir, rest)
	}
	return path
}
