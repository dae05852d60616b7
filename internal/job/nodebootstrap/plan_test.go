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

func configWith(cluster, user string) string {
	return `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {server: "https://m", ` + cluster + `}}], users: [{name: u, user: {` + user + `}}]}`
}

func withToken(token string) string { return configWith("", "token: "+token) }

// layOut makes an old node, with some files changed. An empty text leaves a file out, and "-> " makes a link.
func layOut(t *testing.T, changes files) Node {
	base := t.TempDir()
	all := files{
		"sysconfig": "PROXY=secret\nBOOTSTRAP_CONFIG_NAME=old\n", "master/admin.kubeconfig": withToken("admin"),
		"node/client-ca.crt":    "CA",
		"node/node-config.yaml": "# mine\nmasterKubeConfig: system:b.kubeconfig\n", "node/certificates/key": "key",
		"node/system:a.kubeconfig": withToken("a"), "node/system:b.kubeconfig": withToken("b"),
		"node/node.kubeconfig": withToken("node"),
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
		isMaster    bool
		credentials string
	}{
		"a node":   {credentials: "b"},
		"a master": {isMaster: true, credentials: "admin"},
	} {
		for done, steps := 0, 1; done <= steps; done++ {
			node := layOut(t, nil)
			node.IsMaster = c.isMaster
			steps = run(t, node, done)
			run(t, node, 100)
			want := files{
				"sysconfig": "PROXY=secret\nBOOTSTRAP_CONFIG_NAME=infra\n", "master/admin.kubeconfig": withToken("admin"),
				"node/system:a.kubeconfig": withToken("a"), "node/system:b.kubeconfig": withToken("b"),
				"node/bootstrap-node-config.yaml": edited, "node/bootstrap.kubeconfig": withToken(c.credentials),
				"node/client-ca.crt":            "CA",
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
		"node.kubeconfig needs": with("node/node.kubeconfig",
			configWith("", "client-key: certificates/key")),
		"it has no current context": {"node/bootstrap.kubeconfig": "\n"},
		"it is not a kubeconfig":    {"node/system:b.kubeconfig": "a: ["},
		"has no credentials":        {"node/system:b.kubeconfig": configWith("", "")},
		"certificate cannot be used": {
			"node/system:b.kubeconfig": configWith("", "client-certificate-data: AAAA"),
		},
		"its CA cannot be read": {
			"node/system:b.kubeconfig": configWith("certificate-authority: no.crt", "token: t"),
		},
		"no CA certificate": {
			"node/system:b.kubeconfig": configWith("certificate-authority: client-ca.crt", "token: t"),
		},
		"b.kubeconfig needs": {
			"node/system:b.kubeconfig": configWith("certificate-authority: BASE/master/../node/certificates/key", "token: t"),
		},
		"bootstrap.kubeconfig needs": {
			"node/bootstrap.kubeconfig": configWith("", "tokenFile: token"), "node/token": "-> ../far/key",
			"far": "-> node/certificates",
		},
		"client-ca.crt leads into": {"node/client-ca.crt": "-> certificates/key"},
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
		"#\n export BOOTSTRAP_CONFIG_NAME=x\n": "#\n export BOOTSTRAP_CONFIG_NAME=g\nBOOTSTRAP_CONFIG_NAME=g\n",
		"A=1":                                  "A=1\nBOOTSTRAP_CONFIG_NAME=g\n",
		"BOOTSTRAP_CONFIG_NAME=x\r\nA=1\r\n":   "BOOTSTRAP_CONFIG_NAME=g\r\nA=1\r\n",
	} {
		if got := withGroup(before, "g"); got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestAMastersRelativePathsAreRefused(t *testing.T) {
	node := layOut(t, files{
		"master/admin.kubeconfig": configWith("", "tokenFile: token"), "master/token": "its own", "node/token": "another",
	})
	node.IsMaster = true
	if _, err := node.Plan(); err == nil || !strings.Contains(err.Error(), "names token by a relative path") {
		t.Errorf("got %v", err)
	}
}

func TestLiveCredentialsGoOnlyWhenAskedAgain(t *testing.T) {
	for name, changes := range map[string]files{
		"an indented name": {"node/bootstrap-node-config.yaml": edited, "sysconfig": "  BOOTSTRAP_CONFIG_NAME=infra\n"},
		"an exported name": {"node/bootstrap-node-config.yaml": edited, "sysconfig": "export BOOTSTRAP_CONFIG_NAME=a\n"},
		"no name":          {"node/bootstrap-node-config.yaml": edited, "sysconfig": "A=1\n"},
		"only the running configuration bootstraps": {"node/node-config.yaml": edited},
	} {
		node := layOut(t, changes)
		run(t, node, 100)
		found := contents(node)
		if found["node/node.kubeconfig"] != withToken("node") || found["node/certificates/key"] != "key" ||
			found["node/bootstrap-node-config.yaml"] != edited || run(t, node, 0) != 0 {
			t.Errorf("%s: got %v", name, found)
		}
		node.Again = true
		run(t, node, 100)
		if found = contents(node); found["node/node.kubeconfig"]+found["node/certificates/key"] != "" {
			t.Errorf("%s, again: got %v", name, found)
		}
	}
}

func TestTheRegistrysCAStaysWhenTheNodeHasNoneOfItsOwn(t *testing.T) {
	for _, own := range []string{"", "-> nothing", "-> ../docker/registry/client-ca.crt"} {
		node := layOut(t, files{"node/client-ca.crt": own, "docker/registry/client-ca.crt": "the registry's"})
		run(t, node, 100)
		if got := contents(node)["docker/registry/client-ca.crt"]; got != "the registry's" {
			t.Errorf("with %q, got %q", own, got)
		}
	}
}

func TestAnotherSpellingOfTheBaseIsNoChange(t *testing.T) {
	for _, written := range []string{"BASE/", "BASE//"} {
		for _, suffix := range []string{"", "/", "//", "/."} {
			node := layOut(t, nil)
			run(t, node, 100)
			config := strings.ReplaceAll(strings.ReplaceAll(edited, "BASE/", written), "BASE", node.ConfigBase)
			if err := os.WriteFile(node.path(newConfig), []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			if node.ConfigBase += suffix; run(t, node, 0) != 0 {
				t.Errorf("a base that ends in %q changes a node that has %s", suffix, written)
			}
		}
	}
}
