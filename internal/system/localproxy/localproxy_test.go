package localproxy

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/system/kube"
)

const manifestText = `metadata:
  name: %[1]s
  namespace: kube-system
  annotations:
    %[1]s-cfg-checksum: "%[2]x"
spec:
  containers:
  - volumeMounts:
    - {mountPath: %[3]s/, name: etc}
  volumes:
  - {name: etc, hostPath: {path: %[4]s}}
`

func address(host string) string {
	return map[string]string{"a": "192.0.2.1", "b": "192.0.2.2", "c": "192.0.2.3", "six": "fd00::6"}[host]
}

// render lays the server lines out as kubespray's loops do, which leave an indent behind the last.
func render(kind Kind, hosts ...string) string {
	var lines string
	for _, host := range hosts {
		at := strings.Replace(address(host), "fd00::6", "[fd00::6]", 1) + ":8443"
		if kind == Nginx {
			lines += "server " + at + ";\n    "
		} else {
			lines += "server " + host + " " + at + " check check-ssl verify none\n  "
		}
	}
	if kind == Nginx {
		return "stream {\n  upstream kube_apiserver {\n    # not } the end\n    " + lines + "}\n" +
			"  server {\n    listen        127.0.0.1:6443;\n  }\n}\n"
	}
	return "frontend f\n  bind 127.0.0.1:6443\n\nbackend kube_api_backend\n  default-server inter 15s\n  " + lines
}

func roster(hosts ...string) (r Roster) {
	for _, host := range hosts {
		r.Servers = append(r.Servers, Server{Name: host, Address: address(host)})
	}
	return r
}

type fixture struct {
	*testing.T
	*kubeadmtest.Host
	host   Machine
	kind   Kind
	config string
	down   []string
}

func newFixture(t *testing.T, kind Kind, text string) *fixture {
	cluster := kubeadmtest.NewCluster(t)
	f := &fixture{T: t, Host: cluster.NewHost(), kind: kind}
	f.host = Machine{f.Machine, t.TempDir()}
	f.config = filepath.Join(t.TempDir(), "etc", filepath.Base(kind.configInPod()))
	cluster.Intercept = func(server string) error {
		if slices.ContainsFunc(f.down, func(host string) bool { return address(host) == kube.Host(server) }) {
			return retry.Transientf("no route to host")
		}
		return nil
	}
	f.Write(f.config, text)
	f.Write(f.manifest(), f.manifestFor(text))
	return f
}

func (f *fixture) manifest() string { return f.Layout.ManifestDir() + "/proxy.yml" }

func (f *fixture) manifestFor(text string) string {
	return fmt.Sprintf(manifestText, f.kind, sha1.Sum([]byte(text)),
		filepath.Dir(f.kind.configInPod()), filepath.Dir(f.config))
}

func (f *fixture) follow(r Roster) error {
	change, err := f.host.Plan(f.Context(), r)
	if change == nil || err != nil {
		return err
	}
	return f.host.Apply(f.Context(), change, time.Minute)
}

func (f *fixture) want(text string) {
	f.Helper()
	if diff := cmp.Diff(text+f.manifestFor(text), f.Read(f.config)+f.Read(f.manifest())); diff != "" {
		f.Error(diff)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if cause == "" && err != nil || cause != "" && (err == nil || !strings.Contains(err.Error(), cause)) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func TestAProxyEndsAsKubesprayWouldWriteIt(t *testing.T) {
	unplaced := Roster{Servers: []Server{{Name: "x"}, {Name: "c", Address: address("c")}}, Gone: []string{address("a")}}
	coming, live := roster("a", "b", "c"), roster("c")
	coming.Servers[2].IsComing, live.KeepsLive = true, true
	for name, c := range map[string]struct {
		roster     Roster
		down, want []string
	}{
		"one goes and two come":             {roster("six", "b", "c"), nil, []string{"six", "b", "c"}},
		"one is down":                       {roster("a", "b"), []string{"a"}, []string{"a", "b"}},
		"one has not joined":                {roster("a", "b", "c"), []string{"c"}, []string{"a", "b"}},
		"one is about to":                   {coming, []string{"c"}, []string{"a", "b", "c"}},
		"one may be at any address":         {unplaced, nil, []string{"c", "b"}},
		"one outside the inventory answers": {live, []string{"a"}, []string{"c", "b"}},
	} {
		for _, kind := range []Kind{Nginx, HAProxy} {
			for _, newline := range []string{"\n", "\r\n"} {
				t.Run(name, func(t *testing.T) {
					f := newFixture(t, kind, strings.ReplaceAll(render(kind, "a", "b"), "\n", newline))
					f.down = c.down
					wantError(t, f.follow(c.roster), "")
					f.want(strings.ReplaceAll(render(kind, c.want...), "\n", newline))
					if change, err := f.host.Plan(t.Context(), c.roster); change != nil || err != nil {
						t.Errorf("the second plan is %v, %v", change, err)
					}
				})
			}
		}
	}
}

func TestAServerThatStaysKeepsItsOptionsAndPassesOnNoComment(t *testing.T) {
	own := func(text string) string { return strings.Replace(text, ".1:8443;", ".1:8443 backup; # slow", 1) }
	f := newFixture(t, Nginx, own(render(Nginx, "a", "b")))
	wantError(t, f.follow(roster("a", "c")), "")
	f.want(own(render(Nginx, "a", "c")))
}

func TestAnEditThatWouldCutTheHostOffOrBreakTheFileIsRefused(t *testing.T) {
	f := newFixture(t, HAProxy, render(HAProxy, "a", "b"))
	f.down = []string{"b", "c"}
	wantError(t, f.follow(roster("b", "c")), "reaches the API server of no control-plane host")
	wantError(t, f.follow(Roster{Servers: []Server{{Name: "x\nlisten", Address: address("a")}}}), "cannot take")
	f.Write(f.manifest()+".bak", f.Read(f.manifest()))
	wantError(t, f.follow(roster("a")), "kubelet may run either")
	f.want(render(HAProxy, "a", "b"))
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for text, cause := range map[string]string{
		"upstream kube_apiserver { server a:1;\n}":            "line 1",
		"upstream kube_apiserver {\nserver a:1; server b:1;}": "line 2",
		"upstream kube_apiserver {\n\ninclude more;\n}":       "line 3",
		"upstream kube_apiserver {\nserver a;\n}":             "line 2",
		"upstream kube_apiserver {\n# server a:1;\n}":         "lists no API server",
		"": "has neither",
	} {
		_, err := Read(newFixture(t, Nginx, text).Layout.ManifestDir())
		wantError(t, err, cause)
	}
}

func TestAnNginxWithAnotherJobIsNoProxy(t *testing.T) {
	f := newFixture(t, Nginx, "http {}\n")
	f.Write(f.manifest(), strings.Replace(f.Read(f.manifest()), "nginx-cfg-checksum", "other", 1))
	for _, dir := range []string{f.Layout.ManifestDir(), f.Layout.KubeletDir} {
		if proxy, err := Read(dir); proxy != nil || err != nil {
			t.Errorf("got %v, %v", proxy, err)
		}
	}
}

func TestARestartThatAKilledRunOwesIsMadeAndAwaited(t *testing.T) {
	f := newFixture(t, Nginx, render(Nginx, "a", "b"))
	f.Write(f.config, render(Nginx, "b"))
	if proxy, _ := Read(f.Layout.ManifestDir()); roster("b").IsMetBy(proxy) {
		t.Error("the old checksum was not seen")
	}
	f.Kubelet.Running = true
	f.Write(f.host.Proc+"/net/tcp", "0: 0100007F:192B 00000000:0000 0A 0:0 0:0 0 0 0 4711 1\n")
	wantError(t, f.follow(roster("b")), "no new nginx listens on port 6443")
	f.want(render(Nginx, "b"))
}

func TestANewHostGetsAProxyLikeItsPeers(t *testing.T) {
	f := newFixture(t, HAProxy, render(HAProxy, "a", "b"))
	proxy, _ := Read(f.Layout.ManifestDir())
	model, err := proxy.Model()
	wantError(t, err, "")
	wantError(t, f.host.Install(t.Context(), model, roster("b", "c")), "proxy.yml is in the way")
	wantError(t, os.Remove(f.manifest()), "")
	f.Write(f.config, "the distribution's")
	wantError(t, f.host.Install(t.Context(), model, roster("b", "c")), "haproxy.cfg is in the way")
	wantError(t, os.RemoveAll(filepath.Dir(f.config)), "")
	wantError(t, f.host.Install(t.Context(), model, roster("b", "c")), "")
	f.want(render(HAProxy, "b", "c"))
}
