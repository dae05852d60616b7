package kubeadm

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
)

func TestFailuresAreReadFromStandardError(t *testing.T) {
	const trace = "\nTo see the stack trace of this error execute with --v=5 or higher\n"
	for name, c := range map[string]struct {
		stderr, phase, cause string
		transient            bool
	}{
		"warnings before the cause": {
			"\t[WARNING Swap]: swap is on\nW0102 15:04:05.000 1 x.go:1] noise\n" +
				"error: error execution phase kubelet-start: timed out" + trace,
			"kubelet-start", "timed out", true,
		},
		"a subphase": {
			"error execution phase control-plane-prepare/certs: certificate apiserver is invalid" + trace,
			"control-plane-prepare/certs", "certificate apiserver is invalid\nCorrect or move away what it names.", false,
		},
		"a check of the host": {
			"[preflight] Some fatal errors occurred:\n\t[ERROR ImagePull]: failed\n\t[ERROR Port-10250]: in use\n" +
				"error: error execution phase preflight: preflight checks failed" + trace,
			"preflight", "[ERROR ImagePull]: failed\n[ERROR Port-10250]: in use\n" +
				"Correct the host, or name the check in ignore_preflight_errors.", false,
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
			if diff := cmp.Diff([]string{c.phase, c.cause}, []string{got.Phase, got.Cause}); diff != "" {
				t.Error(diff)
			}
			if retry.IsTransient(err) != c.transient {
				t.Errorf("transient is not %v", c.transient)
			}
		})
	}
}

func TestJoinConfigurationFollowsTheVersion(t *testing.T) {
	node := Node{
		Name: "1e3", Taints: &[]kube.Taint{}, KubeletArgs: map[string]string{"v": "2", "node-labels": "a: b\nc"},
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
	for version, want := range map[ConfigVersion]string{
		V1beta3: "apiVersion: kubeadm.k8s.io/v1beta3\n" + shared + `  timeout: 1m0s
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
		V1beta4: "apiVersion: kubeadm.k8s.io/v1beta4\n" + shared + `  tlsBootstrapToken: t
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
		got, err := JoinConfiguration(version, node, discovery)
		if diff := cmp.Diff(want, string(got)); diff != "" || err != nil || NodeNameIn(got) != "1e3" {
			t.Error(version, diff, err)
		}
	}
}

func parseCluster(text string) (*ClusterConfiguration, error) {
	return ParseClusterConfiguration(kube.ConfigMap{Data: map[string]string{"ClusterConfiguration": text}})
}

func TestTheUploadUsesOurKeyAndKeepsTheClustersSettings(t *testing.T) {
	cluster, err := parseCluster("apiVersion: v\nkind: ClusterConfiguration\netcd: {external: {caFile: /ca.pem}}\n")
	if err != nil {
		t.Fatal(err)
	}
	text, err := cluster.UploadConfiguration("ours")
	if got := string(text); err != nil || !strings.Contains(got, "Key: ours") || !strings.Contains(got, "/ca.pem") {
		t.Error(got, err)
	}
	for _, bad := range []string{"", "kind: Other", "{"} {
		if _, err := parseCluster(bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestEtcdsFlagsAreReadInBothVersions(t *testing.T) {
	for _, flags := range []string{"{a: 1}", "[{name: a, value: '1'}]"} {
		cluster, err := parseCluster("kind: ClusterConfiguration\netcd: {local: {extraArgs: " + flags + "}}")
		if err != nil || cluster.Etcd.Local.ExtraArgs.Get("a") != "1" {
			t.Errorf("%s gave %v, %v", flags, cluster, err)
		}
	}
}

func TestArgs(t *testing.T) {
	for want, join := range map[string]Join{
		"join --skip-phases=a,b":                           {SkipPhases: []string{"a", "b"}},
		"join --ignore-preflight-errors=all":               {IgnorePreflight: []string{"Swap", "ALL"}},
		"join phase control-plane-join mark-control-plane": {OnlyPhase: PhaseMarkControlPlane},
	} {
		if got := strings.Join(join.Args("/c"), " "); got != want+" --config=/c" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheStandardLayoutIsKubeadms(t *testing.T) {
	l := ThisMachine(Command{}).Layout
	got := slices.Concat(l.ControlPlaneKubeconfigs(), l.ControlPlaneManifests()[:1], l.KubeletSettings(),
		[]string{l.KubeletConf(), l.BootstrapConf(), l.KubeletCert(), l.KubeletPods()})
	want := strings.Fields(`
		/etc/kubernetes/admin.conf /etc/kubernetes/controller-manager.conf /etc/kubernetes/scheduler.conf
		/etc/kubernetes/manifests/kube-apiserver.yaml /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env
		/etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf
		/var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/pods`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
