package join

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
	"keelson/internal/system/kubeadm"
)

// journal is the proof of what a join made. It exists from before the first change until the join is finished.
type journal struct {
	// Expected lists the files that were absent when kubeadm started. It is empty once kubeadm has been seen to end.
	Expected []string `json:"expected"`
	// Made holds the hash of each file that kubeadm left, so that one replaced since is no longer taken for ours.
	Made map[string]string `json:"made"`

	path string
}

func journalPath(layout kubeadm.Layout) string {
	return filepath.Join(layout.KubernetesDir, ".keelson-join")
}

func readJournal(layout kubeadm.Layout) (*journal, error) {
	j := &journal{path: journalPath(layout), Made: map[string]string{}}
	text, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err == nil {
		err = json.Unmarshal(text, j)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w: remove it, and run again", j.path, err)
	}
	return j, nil
}

// begin notes which of the files that kubeadm may write are absent.
func (j *journal) begin(files []string) error {
	j.Expected = slices.DeleteFunc(slices.Clone(files), exists)
	return j.save()
}

// end notes which of them kubeadm wrote.
func (j *journal) end() error {
	for _, path := range j.Expected {
		if hash := hashOf(path); hash != "" {
			j.Made[path] = hash
		}
	}
	j.Expected = nil
	return j.save()
}

// leftovers lists the files that are safe to remove. When this process was killed beside kubeadm, a whole
// file may have been placed by someone since, so only the empty ones count: kubeadm reuses the others.
func (j *journal) leftovers() []string {
	var paths []string
	for _, path := range slices.Sorted(maps.Keys(j.Made)) {
		if hashOf(path) == j.Made[path] {
			paths = append(paths, path)
		}
	}
	for _, path := range j.Expected {
		if exists(path) && isEmpty(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// loneKeys lists the keys that kubeadm would trip over, and that it may or may not have written before a kill.
func (j *journal) loneKeys() []string {
	return filter(func(path string) bool {
		stem, isKey := strings.CutSuffix(path, ".key")
		return isKey && !isEmpty(path) && isEmpty(stem+".crt")
	}, j.Expected...)
}

func (j *journal) save() error {
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return safefile.WriteWithDir(j.path, text, 0o755, safefile.Options{NewMode: 0o600})
}

// filesThatKubeadmWrites lists only those that it would trip over on another try.
func (a *attempt) filesThatKubeadmWrites() []string {
	paths := []string{a.Layout.BootstrapConf()}
	if !a.ControlPlane {
		return append(paths, a.caCertPath())
	}
	if paths = append(paths, a.Layout.ControlPlaneManifests()...); a.ExternalCA {
		return paths
	}
	paths = append(paths, a.Layout.ControlPlaneKubeconfigs()...)
	return append(paths, kubeadm.HostPairs(a.cluster.config.CertificatesDir, true)...)
}

func hashOf(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return pki.Digest(content)
}

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}
