package carry

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/fake/kubetest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

const configuration = `kind: ClusterConfiguration
certificatesDir: ROOT/ssl
apiServer:
  extraArgs:
  - {name: encryption-provider-config, value: ROOT/ssl/secrets.yaml}
  - {name: admission-control-config-file, value: /in/admission.yaml}
  - {name: kubelet-certificate-authority, value: ROOT/ssl/ca.crt}
  - {name: etcd-prefix, value: /registry}
  - {name: audit-log-path, value: /log/audit.log}
  extraVolumes:
  - {hostPath: ROOT/admission, mountPath: /in}
  - {hostPath: ROOT/audit.log, mountPath: /log/audit.log}
  - {hostPath: ROOT/etcd, mountPath: /etcd}
  - {hostPath: ROOT/kms, mountPath: /kms}
scheduler:
  extraArgs: {config: ROOT/scheduler.yaml}
  extraVolumes: [{hostPath: ROOT/scheduler.yaml, mountPath: ROOT/scheduler.yaml}]
`

// fixture is one folder, which is first the peer's disk and then, emptied, the new host's.
type fixture struct {
	*testing.T
	root     string
	peer     Peer
	taker    Taker
	offer    Offer
	contents Contents
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, root: t.TempDir(), taker: Taker{Names: []string{"new", "192.0.2.11"}}}
	config, err := kubeadm.ParseClusterConfiguration(kube.ConfigMap{
		Data: map[string]string{"ClusterConfiguration": strings.ReplaceAll(configuration, "ROOT", f.root)},
	})
	f.must(err)
	f.peer = Peer{"old", []string{"old", "192.0.2.1"}, kubeadm.Layout{KubernetesDir: f.root}, config}
	for path, text := range map[string]string{
		"ssl/secrets.yaml":         "secret: the-key\n",
		"ssl/ca.crt":               "kubeadm's",
		"admission/admission.yaml": "plugins: [{path: hooks.json, url: /healthz}]",
		"admission/hooks.json":     `{"kubeConfigFile": "/in/deep/hook.conf"}`,
		"admission/deep/hook.conf": "users: [{user: {client-key: hook.key}}]",
		"admission/deep/hook.key":  "the hook's",
		"admission/unnamed":        "stays",
		"audit.log":                "the peer's past",
		"etcd/ca-key.pem":          "stays",
		"scheduler.yaml":           "kubeconfig: ROOT/scheduler.conf",
		"scheduler.conf":           "kubeadm's",
	} {
		f.write(path, text)
	}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) same(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Error(diff)
	}
}

func (f *fixture) write(path, text string) {
	path = filepath.Join(f.root, path)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", f.root)), 0o640))
}

func (f *fixture) read(path string) string {
	text, err := os.ReadFile(filepath.Join(f.root, path))
	f.must(err)
	return string(text)
}

// pod writes a manifest that mounts one path at its own place.
func (f *fixture) pod(name, flags, path, pathType string) {
	f.write("manifests/"+name+".yaml", "spec:\n  containers:\n  - command: ["+name+flags+"]\n"+
		"    volumeMounts: [{name: v, mountPath: ROOT/"+path+"}]\n"+
		"  volumes: [{name: v, hostPath: {path: ROOT/"+path+", type: '"+pathType+"'}}]\n")
}

func (f *fixture) gather() {
	var err error
	f.offer, f.contents, err = f.peer.Gather(f.taker)
	f.must(err)
	f.must(os.RemoveAll(f.root))
}

func (f *fixture) place() Plan {
	f.Helper()
	plan, err := Prepare(f.peer.Layout, f.offer, "")
	f.must(err)
	for _, step := range plan.Steps {
		f.must(step.Apply(f.contents))
	}
	return plan
}

func (f *fixture) wantRefusal(causes ...string) {
	f.Helper()
	_, err := Prepare(f.peer.Layout, f.offer, "")
	for _, cause := range causes {
		if err == nil || !strings.Contains(err.Error(), cause) {
			f.Errorf("got %v, want %q", err, cause)
		}
	}
}

func (f *fixture) sent() string {
	return strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(f.contents)), " "), f.root+"/", "")
}

func TestWhatIsNamedComesAlongAndAFolderIsOnlyMade(t *testing.T) {
	f := newFixture(t)
	f.gather()
	f.same("admission/admission.yaml admission/deep/hook.conf admission/deep/hook.key admission/hooks.json "+
		"scheduler.yaml ssl/secrets.yaml", f.sent())
	if text, _ := json.Marshal(f.offer); strings.Contains(string(text), "the-key") {
		t.Error("the offer has a key")
	}
	f.must(os.MkdirAll(f.root+"/scheduler.yaml", 0o755)) // as a runtime leaves it
	f.place()
	f.same([]string{"secret: the-key\n", ""}, []string{f.read("ssl/secrets.yaml"), f.read("audit.log")})
	for path, mode := range map[string]string{
		"scheduler.yaml": "-rw-r-----", "admission/deep": "drwx------", "etcd": "drwx------", "kms": "drwxr-xr-x",
	} {
		info, err := os.Stat(filepath.Join(f.root, path))
		f.must(err)
		f.same(path+mode, path+info.Mode().String())
	}
	f.same(0, len(f.place().Steps))
}

func TestAHostKeepsItsOwnFilesUnlessItsKeysDiffer(t *testing.T) {
	f := newFixture(t)
	f.gather()
	f.write("scheduler.yaml", "its own")
	f.write("ssl/secrets.yaml", "secret: another\n")
	f.wantRefusal("secrets.yaml differs from old's")
	f.write("ssl/secrets.yaml", "secret: the-key\r\n")
	f.same([]string{f.root + "/scheduler.yaml differs from old's, and was kept."}, f.place().Warnings)
	f.same("its own", f.read("scheduler.yaml"))
}

func TestEveryFileThatCannotComeIsNamed(t *testing.T) {
	f := newFixture(t)
	pair := kubetest.NewCA().Issue("system:node:old", kubetest.Never())
	f.write("admission/deep/hook.conf",
		"{client-key: hook.key, client-certificate: hook.crt, caFile: big, tokenFile: at}")
	f.write("admission/deep/hook.key", pair.KeyPEM)
	f.write("admission/deep/hook.crt", pair.CertPEM)
	f.write("admission/deep/at", "https://192.0.2.1:8443")
	f.write("admission/deep/big", strings.Repeat("x", maxFile+1))
	f.write("ssl/secrets.yaml", "endpoint: unix:///kms/socket\nother: 192.0.2.10")
	f.must(os.Remove(f.root + "/scheduler.yaml"))
	f.must(os.Mkdir(f.root+"/scheduler.yaml", 0o755))
	f.gather()
	f.same("admission/admission.yaml admission/deep/hook.conf admission/hooks.json ssl/secrets.yaml", f.sent())
	f.wantRefusal("it is a certificate for old", "the key of a certificate for old", "it has the address of old",
		"larger than 4 MiB", "KMS plugin", "scheduler.yaml is needed for kube-scheduler's --config, and old has no such")

	for _, path := range []string{"hook.key", "hook.crt", "at", "big", "../../scheduler.yaml"} {
		f.write("admission/deep/"+path, "its own")
	}
	f.pod("plugin", "", "kms", "")
	f.same([]string(nil), f.place().Warnings)
}

func TestEncryptionThatOnlyThePeersManifestHasIsRefused(t *testing.T) {
	f := newFixture(t)
	f.peer.Config.APIServer.ExtraArgs = kubeadm.Flags{}
	f.write("ssl/node-old.pem", "its own")
	f.pod("kube-apiserver",
		", --encryption-provider-config, ROOT/ssl/secrets.yaml, --etcd-certfile=ROOT/ssl/node-old.pem", "ssl", "")
	f.gather()
	f.same("audit.log scheduler.yaml ssl/secrets.yaml", f.sent())
	f.wantRefusal("--encryption-provider-config is not the same in a manifest of old as in the ConfigMap")
	for patch, isRefused := range map[string]bool{"metadata: {}": true, "- --encryption-provider-config=/a": false} {
		f.write("patches/kube-apiserver.yaml", patch)
		_, err := Prepare(f.peer.Layout, f.offer, f.root+"/patches")
		f.same(isRefused, err != nil)
	}
}

func TestEncryptionThatThePeerHasOtherwiseThanTheConfigMapIsRefused(t *testing.T) {
	for _, flags := range []string{", --encryption-provider-config=ROOT/ssl/rotated.yaml", ""} {
		f := newFixture(t)
		f.write("ssl/rotated.yaml", "secret: the-next-key")
		f.pod("kube-apiserver", flags, "ssl", "")
		f.gather()
		f.wantRefusal("--encryption-provider-config is not the same")
	}
}

func TestWhatTheHostsOwnPodsMountIsThereFirst(t *testing.T) {
	f := newFixture(t)
	f.write("vip.conf", "shared")
	f.pod("vip", "", "vip.conf", "")
	f.pod("backup", "", "etcd/ca-key.pem", "")
	f.taker.Lacks = []string{f.root + "/vip.conf"}
	f.gather()
	f.same(false, strings.Contains(f.sent(), "ca-key"))

	f.pod("vip", "", "vip.conf", "")
	f.pod("first", "", "super-admin.conf", "")
	f.pod("second", "", "admin.conf", "File")
	f.pod("third", "", "nowhere", "File")
	f.must(os.Mkdir(f.root+"/admin.conf", 0o755))
	lacking, err := Lacking(f.peer.Layout)
	f.must(err)
	f.same(4, len(lacking))
	f.wantRefusal("nowhere is needed for a mount of third")
	f.write("nowhere", "")
	f.place()
	f.write("admin.conf", "kubeadm's")
	f.same("shared kubeadm's", f.read("vip.conf")+" "+f.read("super-admin.conf"))
}

func TestWithNoPeerAHostMustHaveWhatTheClusterNames(t *testing.T) {
	f := newFixture(t)
	f.offer = Needs(f.peer.Layout, f.peer.Config)
	f.place()
	f.must(os.Remove(f.root + "/admission/deep/hook.key"))
	f.offer = Needs(f.peer.Layout, f.peer.Config)
	f.wantRefusal("hook.key is needed for " + f.root + "/admission/deep/hook.conf")
}
