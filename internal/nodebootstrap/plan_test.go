package nodebootstrap

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type files = map[string]string

// layOut makes an old node, with some files changed. An empty text leaves a file out, and "-> " makes a link.
func layOut(t *testing.T, changes files) Node {
	base := t.TempDir()
	all := files{
		"sysconfig": "PROXY=secret\nBOOTSTRAP_CONFIG_NAME=old\n", "master/admin.kubeconfig": "admin",
		"node/node-config.yaml": "# mine\nmasterKubeConfig: system:b.kubeconfig\n", "node/certificates/key": "key",
		"node/system:a.kubeconfig": "a", "node/system:b.kubeconfig": "b", "node/node.kubeconfig": "node",
	}
	maps.Copy(all, changes)
	for name, text := range all {
		path := filepath.Join(base, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = os.Symlink(target, path)
		} else if text != "" {
			err = os.WriteFile(path, []byte(strings.ReplaceAll(text, "BASE", base)), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return Node{ConfigBase: base, Sysconfig: base + "/sysconfig", RegistryDir: base + "/docker/registry", Group: "infra"}
}

func contents(node Node) files {
	found := files{}
	_ = filepath.WalkDir(node.ConfigBase, func(path string, entry fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		if target, err := os.Readlink(path); err == nil {
			text = []byte("-> " + target)
		}
		if !entry.IsDir() {
			found[path[len(node.ConfigBase)+1:]] = strings.ReplaceAll(string(text), node.ConfigBase, "BASE")
		}
		return nil
	})
	return found
}

// run stops after some steps, and returns how many there were.
func run(t *testing.T, node Node, most int) int {
	t.Helper()
	plan, err := node.Plan()
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range plan.Steps[:min(most, len(plan.Steps))] {
		if err := step.Apply(); err != nil {
			t.Fatal(err)
		}
	}
	return len(plan.Steps)
}

const edited = `# mine
masterKubeConfig: node.kubeconfig
servingInfo:
  certFile: ""
  clientCA: client-ca.crt
  keyFile: ""
kubeletArguments:
  bootstrap-kubeconfig:
    - BASE/node/bootstrap.kubeconfig
  rotate-certificates:
    - "true"
  cert-dir:
    - BASE/node/certificates
  feature-gates:
    - RotateKubeletClientCertificate=true,RotateKubeletServerCertificate=true
`

func TestARunInterruptedAfterAnyStepIsFinished(t *testing.T) {
	for name, c := range map[string]struct {
		changes     files
		isMaster    bool
		credentials string
	}{
		"a node":   {credentials: "b"},
		"a master": {isMaster: true, credentials: "admin"},
		"an old configuration that looks migrated": {changes: files{"node/node-config.yaml": edited}, credentials: "a"},
	} {
		for done, steps := 0, 1; done <= steps; done++ {
			node := layOut(t, c.changes)
			node.IsMaster = c.isMaster
			steps = run(t, node, done)
			run(t, node, 100)
			want := files{
				"sysconfig": "PROXY=secret\nBOOTSTRAP_CONFIG_NAME=infra\n", "master/admin.kubeconfig": "admin",
				"node/system:a.kubeconfig": "a", "node/system:b.kubeconfig": "b",
				"node/bootstrap-node-config.yaml": edited, "node/bootstrap.kubeconfig": c.credentials,
				"docker/registry/client-ca.crt": "-> BASE/node/client-ca.crt",
			}
			if diff := cmp.Diff(want, contents(node)); diff != "" || run(t, node, 0) != 0 {
				t.Errorf("%s, after %d steps: %s", name, done, diff)
			}
		}
	}
}

func TestWhatCouldLoseCredentialsIsRefused(t *testing.T) {
	noSystem := files{"node/system:a.kubeconfig": "", "node/system:b.kubeconfig": ""}
	with := func(name, text string) files {
		changes := maps.Clone(noSystem)
		changes[name] = text
		return changes
	}
	for words, changes := range map[string]files{
		"node-config.yaml is missing or empty": {"node/node-config.yaml": ""},
		"sysconfig is missing":                 {"sysconfig": ""},
		"node-config.yaml: line":               {"node/node-config.yaml": "a: ["},
		"servingInfo is a string":              {"node/node-config.yaml": "servingInfo: text"},
		"is a symbolic link":                   {"node/bootstrap.kubeconfig": "-> node.kubeconfig"},
		"has no bootstrap.kubeconfig":          with("node/node.kubeconfig", ""),
		"which is about to go":                 with("node/node.kubeconfig", "client-key: certificates/key"),
		"has been migrated, and kubeletArguments.rotate-certificates in": {
			"node/bootstrap-node-config.yaml": strings.Replace(edited, `"true"`, `"false"`, 1),
		},
	} {
		if _, err := layOut(t, changes).Plan(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestTheGroupNameKeepsTheFilesLineEnds(t *testing.T) {
	for before, want := range map[string]string{
		"A=1":                                "A=1\nBOOTSTRAP_CONFIG_NAME=g\n",
		"BOOTSTRAP_CONFIG_NAME=x\r\nA=1\r\n": "BOOTSTRAP_CONFIG_NAME=g\r\nA=1\r\n",
	} {
		if got := withGroup(before, "g"); got != want {
			t.Errorf("got %q", got)
		}
	}
}
