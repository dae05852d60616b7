package status

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"keelson/internal/base/ansible"
	"keelson/internal/base/pki"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/staticpod"
)

// Fault is why a static pod does not serve.
type Fault struct {
	Problem       string
	LacksManifest bool
}

func (m Machine) askComponents(ctx context.Context) map[string]Fault {
	faults := map[string]Fault{}
	for _, name := range []string{kubecerts.ControllerManager, kubecerts.Scheduler} {
		// A manifest that cannot be read is noted with the certificates.
		if pod, err := staticpod.OpenPod(name, m.Layout.Manifest(name)); errors.Is(err, fs.ErrNotExist) {
			faults[name] = Fault{LacksManifest: true}
		} else if err == nil {
			if err := kubecerts.CheckComponent(ctx, pod); err != nil {
				faults[name] = Fault{Problem: err.Error()}
			}
		}
	}
	return faults
}

// Shared is a file that has to say the same on every control-plane host.
type Shared struct {
	Path    string
	Digest  string // it is compared, and never shown
	Problem string // why it cannot be read
}

// sharedFlags name those files. A webhook's kubeconfig or a serving pair may rightly be a host's own.
var sharedFlags = map[string][]string{
	kubecerts.APIServer: {
		"client-ca-file", "requestheader-client-ca-file", "service-account-key-file", "service-account-signing-key-file",
		"encryption-provider-config", "audit-policy-file", "admission-control-config-file", "authentication-config",
		"authorization-config", "token-auth-file", "oidc-ca-file",
	},
	kubecerts.ControllerManager: {
		"root-ca-file", "cluster-signing-cert-file", "cluster-signing-key-file", "service-account-private-key-file",
	},
	kubecerts.Scheduler: {"config"},
}

func (m Machine) readShared() map[string]Shared {
	shared := map[string]Shared{}
	for name, flags := range sharedFlags {
		pod, err := staticpod.OpenPod(name, m.Layout.Manifest(name))
		if err != nil {
			continue // that is a finding of its own
		}
		for _, flag := range flags {
			var paths []string
			for _, one := range pod.Flags.Named(flag) {
				paths = append(paths, one.Value)
			}
			if flag != "service-account-key-file" { // only that one adds up
				paths = paths[max(0, len(paths)-1):]
			}
			shared[name+"'s --"+flag] = readFiles(pod, paths...)
		}
		for plugin, path := range admissionFiles(pod) {
			shared[name+"'s configuration for "+plugin] = readFiles(pod, path)
		}
	}
	return shared
}

func readFiles(pod *staticpod.Pod, paths ...string) (file Shared) {
	var meanings []string
	for _, inPod := range paths {
		if file.Path, _ = pod.OnHost(inPod); file.Path == "" {
			continue
		}
		text, err := os.ReadFile(file.Path)
		if meanings = append(meanings, meaningOf(text)...); err != nil {
			file.Problem = ansible.Explain(err)
		}
	}
	if slices.Sort(meanings); file.Path != "" {
		file.Digest = pki.Digest([]byte(strings.Join(slices.Compact(meanings), "\n")))
	}
	return file
}

// admissionFiles returns the files that the admission configuration names, by plugin, as the pod has them.
func admissionFiles(pod *staticpod.Pod) map[string]string {
	const flag = "admission-control-config-file"
	var config struct{ Plugins []struct{ Name, Path string } }
	text, _ := os.ReadFile(pod.File(flag)) // its own faults are the flag's findings
	_ = yaml.Unmarshal(text, &config)
	files := map[string]string{}
	for _, plugin := range config.Plugins {
		if filepath.IsAbs(plugin.Path) {
			files[plugin.Name] = plugin.Path
		} else if plugin.Path != "" {
			files[plugin.Name] = filepath.Join(filepath.Dir(pod.Flags.Get(flag)), plugin.Path)
		}
	}
	return files
}

// meaningOf leaves out what does not change how a file is read: its comments, its line ends, and the order of a
// bundle's certificates or of a map's keys.
func meaningOf(text []byte) (parts []string) {
	for block, rest := pem.Decode(text); block != nil && !strings.Contains(string(text), "apiVersion"); {
		parts = append(parts, string(block.Bytes))
		block, rest = pem.Decode(rest)
	}
	var document map[string]any
	if parts == nil && yaml.Unmarshal(text, &document) == nil {
		if sorted, err := json.Marshal(document); err == nil {
			return []string{string(sorted)}
		}
	}
	if parts == nil {
		return strings.Fields(string(text))
	}
	return parts
}
