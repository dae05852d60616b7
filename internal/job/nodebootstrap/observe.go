// Package nodebootstrap moves an OpenShift 3 node from fixed credentials to bootstrapped ones.
//
// [Node.Plan] checks that nothing would be lost, and lists the steps. A node counts as migrated when its new
// configuration has the edits. They are made after the removals, so an interrupted run never passes for a whole one.
package nodebootstrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/safefile"
)

// The files in a node's directory.
const (
	oldConfig      = "node-config.yaml"
	newConfig      = "bootstrap-node-config.yaml"
	oldCredentials = "node.kubeconfig"
	newCredentials = "bootstrap.kubeconfig"
	certificates   = "certificates"
	clientCA       = "client-ca.crt"
)

// Node is a node, and its settings.
type Node struct {
	ConfigBase  string // holds the directories "node" and "master"
	Sysconfig   string
	RegistryDir string
	Group       string
	IsMaster    bool
	Again       bool                // migrate a node that bootstraps already, and remove its credentials
	Copies      safefile.Attributes // of the new configuration and credentials
}

// path is not cleaned, since its spelling ends up in the configuration, where a later run must find it again.
func (n Node) path(name string) string { return n.ConfigBase + "/node/" + name }

// state is what is on a node.
type state struct {
	Node
	files     []string // those in its directory that hold anything, sorted
	links     []string // those of them that are symbolic links
	sysconfig string
	config    *configuration // the new one, or else the old one
	// bootstraps is set when either configuration does. The node's credentials are then live ones.
	bootstraps bool
}

func (n Node) observe() (*state, error) {
	s := &state{Node: n}
	entries, err := os.ReadDir(n.path(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() && info.Size() > 0 {
			s.files = append(s.files, entry.Name())
			if info.Mode()&fs.ModeSymlink != 0 {
				s.links = append(s.links, entry.Name())
			}
		}
	}
	sysconfig, err := os.ReadFile(n.Sysconfig)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noConfiguration(n.Sysconfig)
	case err != nil:
		return nil, err
	case s.has(newConfig):
		s.config, err = n.readConfiguration(newConfig)
	case s.has(oldConfig):
		s.config, err = n.readConfiguration(oldConfig)
	default:
		return nil, noConfiguration(n.path(oldConfig))
	}
	if err != nil {
		return nil, err
	}
	s.sysconfig, s.bootstraps = string(sysconfig), s.config.bootstraps
	if old, err := n.readConfiguration(oldConfig); err == nil && old.bootstraps {
		s.bootstraps = true
	}
	return s, nil
}

func noConfiguration(path string) error {
	return fmt.Errorf("%s is missing or empty, so there is no configuration to carry over. Nothing was changed. "+
		"Restore it, or correct node_bootstrap_config_base and node_bootstrap_service_type", path)
}

func (s *state) has(name string) bool { return slices.Contains(s.files, name) }

func (s *state) isMigrated() bool { return s.has(newConfig) && len(s.config.pending) == 0 && !s.Again }

// removals returns the paths that a migration removes.
func (s *state) removals() []string {
	if s.bootstraps && !s.Again {
		return nil
	}
	return []string{s.path(oldCredentials), s.path(oldConfig), s.path(certificates)}
}

// credentials returns the kubeconfig to carry over. A master takes its administrator's.
func (s *state) credentials() (string, error) {
	if s.IsMaster {
		path := s.ConfigBase + "/master/admin.kubeconfig"
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			return "", noCredentials(s.ConfigBase + "/master has no admin.kubeconfig")
		}
		return path, nil
	}
	system := slices.DeleteFunc(slices.Clone(s.files), func(name string) bool {
		return !strings.HasPrefix(name, "system") || !strings.HasSuffix(name, ".kubeconfig")
	})
	if inUse := filepath.Base(s.config.credentials); slices.Contains(system, inUse) {
		system = []string{inUse}
	}
	// node.kubeconfig is last, because it may point into the certificates that are about to go.
	for _, name := range slices.Concat([]string{newCredentials}, system, []string{oldCredentials}) {
		if s.has(name) {
			return s.path(name), nil
		}
	}
	return "", noCredentials(s.ConfigBase + "/node has no bootstrap.kubeconfig, system*.kubeconfig or node.kubeconfig")
}

func noCredentials(why string) error {
	return fmt.Errorf("There are no credentials to carry over: %s. Nothing was changed. Restore them, and run again", why)
}
