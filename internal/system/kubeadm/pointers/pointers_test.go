package pointers

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/clock"
	"keelson/internal/fake/kubetest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAManifestNamesEtcdAndTheFilesThatReachIt(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if _, err := ReadAPIServer("manifest"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	const overrides = "coordination.k8s.io/leases#https://c:1,/events#https://a:2383;https://b:2383"
	write(t, "manifest", `spec:
  containers:
  - command: [kube-apiserver, "--etcd-servers=https://a:2379", --etcd-servers, "https://b:2379",
      "--etcd-servers-overrides=`+overrides+`",
      --etcd-cafile=/pki/ca, --etcd-certfile=/pki/pair, --etcd-keyfile=/pki/pair]
    volumeMounts: [{name: pki, mountPath: /pki}]
  volumes: [{name: pki, hostPath: {path: `+dir+`}}]`)
	server, err := ReadAPIServer("manifest")
	if err != nil {
		t.Fatal(err)
	}
	same(t, []string{"https://a:2379", "https://b:2379"}, server.EtcdServers)
	same(t, []string{"https://a:2383", "https://b:2383"}, server.Overrides.EventServers())
	same(t, overrides, server.Overrides.String())
	if _, err := server.EtcdFiles.TLS(); err == nil || !strings.Contains(err.Error(), "--etcd-cafile") {
		t.Errorf("got %v", err)
	}
	ca := kubetest.NewCA()
	write(t, "ca", ca.CertPEM)
	write(t, "pair", ca.CertPEM+ca.KeyPEM)
	if config, err := server.EtcdFiles.TLS(); err != nil || len(config.Certificates) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestTheConfigMapsAreReadWithOrWithoutKubeProxy(t *testing.T) {
	cluster := kubetest.New(clock.System{}, "https://a:6443")
	cluster.Configuration = `kind: ClusterConfiguration
controlPlaneEndpoint: a:6443
etcd: {external: {endpoints: ["https://a:2379"]}}
apiServer: {extraArgs: [{name: etcd-servers-overrides, value: "/events#https://a:2383"}]}`
	api := cluster.Dial("", kube.Credentials{Anonymous: true})
	stored, err := ReadStored(t.Context(), api)
	if err != nil {
		t.Fatal(err)
	}
	stored.ConfigMaps = nil
	same(t, &Stored{
		ControlPlaneEndpoint: "a:6443", ClusterInfoServer: "https://a:6443",
		EtcdEndpoints: []string{"https://a:2379"}, Overrides: Overrides{{"/events", []string{"https://a:2383"}}},
	}, stored)

	cluster.Configuration = "kind: ClusterConfiguration\netcd: {local: {}}"
	cluster.ConfigMaps = map[string]kube.ConfigMap{"kube-proxy": {Data: map[string]string{
		"kubeconfig.conf": "clusters: [{cluster: {server: 'https://b:1', certificate-authority: /absent}}]",
	}}}
	if stored, err = ReadStored(t.Context(), api); err != nil || !stored.IsStacked {
		t.Fatal(stored, err)
	}
	same(t, "https://b:1", stored.KubeProxyServer)
}

func TestAKubeconfigThatCannotBeReadIsListedAndAMissingOneIsNot(t *testing.T) {
	layout := kubeadm.Layout{KubernetesDir: t.TempDir()}
	write(t, layout.KubeletConf(), kubetest.NewCA().Kubeconfig("https://a:1", "kubelet", kubetest.Never()))
	write(t, layout.AdminConf(), "[")
	found := ReadKubeconfigs(layout, t.TempDir())
	if len(found) != 2 || found[0].Server != "https://a:1" || found[0].Reader != "kubelet" || found[1].Problem == "" {
		t.Errorf("got %+v", found)
	}
}

func TestOverridesThatTheAPIServerRefusesAreRefused(t *testing.T) {
	for _, item := range []string{"https://b:2383", "events#a", "/events", "/events#", "/events#a;;b", "/#a", "/e#a#b"} {
		_, err := ParseOverrides([]string{"/leases#https://a:1", item})
		if err == nil || !strings.Contains(err.Error(), "item 2") {
			t.Errorf("%s: got %v", item, err)
		}
	}
}
