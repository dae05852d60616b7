package kubeadm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/kubeadm/retry"
)

func TestFailuresAreReadFromStandardError(t *testing.T) {
	const trace = "\nTo see the stack trace of this error execute with --v=5 or higher\n"
	for name, c := range map[string]struct {
		stderr, phase, cause string
		transient            bool
	}{
		"warnings before the cause": {
			"\t[WARNING Swap]: swap is on\nW0102 15:04:05.000 1 x.go:1] noise\nerror: error execution phase kubelet-start: timed out" + trace,
			"kubelet-start", "timed out", true,
		},
		"a subphase": {
			"error execution phase control-plane-prepare/certs: certificate apiserver is invalid" + trace,
			"control-plane-prepare/certs", "certificate apiserver is invalid\nCorrect or move away what it names.", false,
		},
		"a check of the host": {
			"[preflight] Some fatal errors occurred:\n\t[ERROR ImagePull]: failed\n\t[ERROR Port-10250]: in use\nerror: error execution phase preflight: preflight checks failed" + trace,
			"preflight", "[ERROR ImagePull]: failed\n[ERROR Port-10250]: in use\nCorrect the host, or name the check in ignore_preflight_errors.", false,
		},
		"a pull": {
			"error execution phase preflight: [preflight] Some fatal errors occurred:\n\t[ERROR ImagePull]: failed" + trace,
			"preflight", "[ERROR ImagePull]: failed\nCorrect the host, or name the check in ignore_preflight_errors.", true,
		},
		"a revoked token": {
			"error execution phase kubelet-start: cannot get Node: Unauthorized" + trace,
			"kubelet-start", "cannot get Node: Unauthorized\nThe cluster refuses the token: make a new one.", false,
		},
		"a bad flag": {"invalid phase name: x" + trace, "", "invalid phase name: x", false},
	} {
		t.Run(name, func(t *testing.T) {
			err := parseFailure(c.stderr)
			got, _ := errors.AsType[*Failure](err)
			if diff := cmp.Diff(&Failure{c.phase, c.cause}, got); diff != "" {
				t.Error(diff)
			}
			if retry.IsTransient(err) != c.transient {
				t.Errorf("transient is not %v", c.transient)
			}
		})
	}
}

func TestKubeadmGetsItsFilesAndNoProxy(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\ncat $1 $1; echo \"[$HTTPS_PROXY$no_proxy] ${PATH%%:*}\"\n"
	if err := os.WriteFile(filepath.Join(dir, "kubeadm"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HTTPS_PROXY", "proxy")
	t.Setenv("no_proxy", "none")
	got, err := Command{dir, time.Minute}.RunWith([][]byte{[]byte("twice ")}, MemoryFile(0))
	if diff := cmp.Diff("twice twice [] "+dir+"\n", got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestAMissingKubeadmNamesTheSetting(t *testing.T) {
	_, err := Command{t.TempDir(), time.Minute}.Minor()
	if err == nil || !strings.Contains(err.Error(), "bin_dir") || retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestJoinConfigurationFollowsTheVersion(t *testing.T) {
	node := Node{
		Name: "1e3", Taints: &[]Taint{}, KubeletArgs: map[string]string{"v": "2", "node-labels": "a: b\nc"},
		ControlPlane: true, AdvertiseAddress: "fd00::1", BindPort: 6443,
		DiscoveryTimeout: time.Minute, Timeouts: map[string]time.Duration{"tlsBootstrap": time.Second},
	}
	discovery := Discovery{Token: "t", Endpoint: "[fd00::2]:6443", Pins: []string{"sha256:0"}, CACertPath: "/ssl/ca.crt"}
	const shared = `caCertPath: /ssl/ca.crt
controlPlane:
  localAPIEndpoint:
    advertiseAddress: fd00::1
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: '[fd00::2]:6443'
    caCertHashes:
      - sha256:0
    token: t
`
	for minor, want := range map[int]string{
		30: "apiVersion: kubeadm.k8s.io/v1beta3\n" + shared + `  timeout: 1m0s
  tlsBootstrapToken: t
kind: JoinConfiguration
nodeRegistration:
  kubeletExtraArgs:
    node-labels: |-
      a: b
      c
    v: "2"
  name: "1e3"
  taints: []
`,
		31: "apiVersion: kubeadm.k8s.io/v1beta4\n" + shared + `  tlsBootstrapToken: t
kind: JoinConfiguration
nodeRegistration:
  kubeletExtraArgs:
    - name: node-labels
      value: |-
        a: b
        c
    - name: v
      value: "2"
  name: "1e3"
  taints: []
timeouts:
  discovery: 1m0s
  tlsBootstrap: 1s
`,
	} {
		got, err := JoinConfiguration(minor, node, discovery)
		if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
			t.Error(minor, diff, err)
		}
	}
}

func TestTheUploadUsesOurKeyAndTheHostsClusterConfiguration(t *testing.T) {
	file := "\ufeffkind: InitConfiguration\r\ncertificateKey: theirs\r\n---\r\n---\r\napiVersion: v\r\nkind: ClusterConfiguration\r\netcd: {external: {caFile: /ca.pem}}\r\n"
	cluster, err := ParseClusterConfiguration([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	text, err := cluster.UploadConfiguration("ours")
	if got := string(text); err != nil || strings.Contains(got, "theirs") || !strings.Contains(got, "certificateKey: ours") || !strings.Contains(got, "/ca.pem") {
		t.Error(got, err)
	}
	if _, err := ParseClusterConfiguration([]byte("kind: Other\n")); err == nil {
		t.Error("a file with no ClusterConfiguration was taken")
	}
}
