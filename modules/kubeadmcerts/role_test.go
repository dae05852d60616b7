package kubeadmcerts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/clock"
	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
	"keelson/internal/fake/certstest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/kube"
	"keelson/internal/system/staticpod"
)

const soon = 72 * time.Hour

type object = operationtest.Object

// cluster runs the job on fake hosts. Each host's bin_dir is its name, by which the actions find it.
type cluster struct {
	*operationtest.Play
	hosts map[string]*certstest.Host
}

func newCluster(t *testing.T, isStacked bool, names ...string) cluster {
	inventory := operation.Inventory{Etcd: names, ControlPlane: names, Cluster: names}
	c := cluster{operationtest.NewPlay(t, inventory), map[string]*certstest.Host{}}
	for _, name := range names {
		c.hosts[name] = certstest.New(t, isStacked)
		c.Variables[name] = object{"kubeadm_certs_bin_dir": name}
		c.Endpoints[name] = object{"variables": object{"ip": certstest.Address}}
	}
	return c
}

// transcript is what a user sees of a run.
type transcript struct {
	changed                     []string // the steps, in order
	failures, warnings, summary string
	plan                        string // the changes
}

func (c cluster) run() transcript {
	c.Inventory.Play = c.Inventory.Batch
	fakes := newActions(func(name string) kubecerts.ControlPlaneHost { return c.hosts[name].ControlPlaneHost })
	ended := c.RunJob(fakes.job(), fakes.operations()...)
	seen := transcript{warnings: strings.Join(ended.Warnings, "\n"), summary: ended.Summary}
	seen.failures = ended.Failure + strings.Join(slices.Collect(maps.Values(ended.HostFailures)), "\n")
	for _, line := range ended.Outcome.Lines {
		if strings.HasPrefix(line, "  ") {
			seen.plan += line + "\n"
		}
	}
	if ended.Changed != nil {
		isLook := func(label string) bool { return strings.HasPrefix(label, "inspect") }
		seen.changed = slices.DeleteFunc(ended.Steps, isLook)
	}
	return seen
}

// converge wants a prediction that changes nothing, a run that does the same, and a second run that does nothing.
func (c cluster) converge(changes ...string) transcript {
	c.T.Helper()
	before := c.files()
	c.Check = true
	predicted := c.run()
	c.Check = false
	expect(c.T, before, c.files())
	done := c.run()
	expect(c.T, "", done.failures)
	expect(c.T, changes, done.changed)
	expect(c.T, done.plan, predicted.plan)
	expect(c.T, done.changed, predicted.changed)
	expect(c.T, "", c.run().plan)
	if mail := c.Mail(); strings.Contains(mail, "PRIVATE") || strings.Contains(mail, "LS0tLS1CRUdJTi") {
		c.T.Errorf("a key is in the mail: %s", mail)
	}
	return done
}

func (c cluster) files() map[string]string {
	texts := map[string]string{}
	for _, host := range c.hosts {
		_ = filepath.WalkDir(filepath.Dir(host.Proc), func(path string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				texts[path] = host.Text(path)
			}
			return nil
		})
	}
	return texts
}

func expect[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func expectIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func TestOnlyWhatIsDueIsRenewedAndItsOldFilesAreKept(t *testing.T) {
	c := newCluster(t, true, "cp1", "cp2")
	host := c.hosts["cp2"]
	for _, name := range []string{"etcd-peer", "scheduler.conf", "admin.conf"} {
		host.Issue(name, soon)
	}
	host.Write(host.AdminCopy(), "# mine\r\n"+host.Text(host.Layout.AdminConf()))
	oldKey, serving := host.Text(host.Dir+"/etcd/peer.key"), host.Text(host.Dir+"/apiserver.crt")

	summary := c.converge("renew and restart cp2").summary

	expectIn(t, summary, "cp1: nothing is due", "cp2: renew "+host.Dir+"/etcd/peer.crt, which ends on", ".kube/config")
	_, kept, _ := strings.Cut(summary, "the old files are in ")
	expect(t, oldKey, host.Text(kept+host.Dir+"/etcd/peer.key"))
	expect(t, serving, host.Text(host.Dir+"/apiserver.crt"))
	expect(t, "# mine\r\n"+host.Text(host.Layout.AdminConf()), host.Text(host.AdminCopy()))
	expect(t, []string{kubecerts.Etcd, kubecerts.Scheduler}, host.Restarted)
}

func TestAKubeconfigOfAnotherClusterInRootsHomeIsLeftAlone(t *testing.T) {
	c, other := newCluster(t, false, "cp1"), certstest.New(t, false)
	other.Issue("admin.conf", soon)
	c.hosts["cp1"].Write(c.hosts["cp1"].AdminCopy(), other.Text(other.Layout.AdminConf()))
	c.converge()
}

func TestEveryExpiredHostIsRenewedBeforeAnyIsWaitedFor(t *testing.T) {
	c := newCluster(t, true, "cp1", "cp2", "cp3")
	c.hosts["cp1"].Issue("apiserver", soon)
	for _, name := range []string{"cp2", "cp3"} {
		c.hosts[name].Issue("etcd-server", -time.Hour)
		c.hosts[name].IsDown.Store(true)
		c.hosts[name].Issue("apiserver", -time.Hour)
	}
	c.hosts["cp3"].Crash(kubecerts.Etcd)
	c.converge("renew the files on cp2", "renew the files on cp3",
		"bring back cp2", "bring back cp3", "renew and restart cp1")
}

func TestAMissingNameIsAddedToTheCertificateAndToCertSANs(t *testing.T) {
	c := newCluster(t, false, "cp1")
	host := c.hosts["cp1"]
	c.Variables["all"]["kubeadm_certs_apiserver_names"] = "API.example.test\n*.k8s.example.test"
	c.converge("renew and restart cp1", "bring certSANs up to date")
	certificate, _ := kubecerts.ReadCertificate(host.Dir + "/apiserver.crt")
	expect(t, []string{"*.k8s.example.test", "api.example.test"}, certificate.DNSNames)
	expect(t, certstest.Address, certificate.IPAddresses[0].String())
	stored, _ := host.ReadStored(t.Context())
	expect(t, certificate.DNSNames, stored.CertSANs)

	c.Variables["all"]["kubeadm_certs_apiserver_names"] = "one.k8s.example.test"
	c.converge()
}

func TestWhatKubesprayWouldUndoIsNamedWithItsVariable(t *testing.T) {
	c := newCluster(t, false, "cp1")
	c.Variables["all"] = object{
		"kubeadm_certs_apiserver_names":       []string{"ours.test", "Theirs.test", "192.0.2.7"},
		"kubeadm_certs_validity":              "9000h",
		"supplementary_addresses_in_ssl_keys": []string{"theirs.test"},
		"kube_vip_address":                    "192.0.2.7",
	}
	expect(t, "", c.run().warnings)
	host := c.hosts["cp1"]
	host.Write(host.Layout.KubernetesDir+"/kubelet.env", "")
	expectIn(t, c.run().warnings, "these names: ours.test. Add them to supplementary_addresses_in_ssl_keys",
		"Set kube_cert_validity_period to 9000h")
	c.Variables["all"]["supplementary_addresses_in_ssl_keys"] = []string{"theirs.test", "ours.test"}
	c.Variables["all"]["kube_cert_validity_period"] = "9000h"
	expect(t, "", c.run().warnings)
}

func TestTheStatesThatAKillLeavesAreFinished(t *testing.T) {
	for name, leave := range map[string]func(*certstest.Host){
		"renewed, and not restarted": func(h *certstest.Host) { h.Issue("apiserver", kubecerts.Year) },
		"a client not restarted":     func(h *certstest.Host) { h.Issue("front-proxy-client", kubecerts.Year) },
		"only the key written":       func(h *certstest.Host) { h.Write(h.Dir+"/apiserver.key", h.API.CA.KeyPEM) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, false, "cp1")
			leave(c.hosts["cp1"])
			c.converge("renew and restart cp1")
			expect(t, []string{kubecerts.APIServer}, c.hosts["cp1"].Restarted)
		})
	}
}

func TestAFailureGetsTheOldFileBackAndStopsTheRun(t *testing.T) {
	c := newCluster(t, false, "cp1", "cp2")
	first := c.hosts["cp1"]
	first.Issue("admin.conf", soon)
	c.hosts["cp2"].Issue("admin.conf", soon)
	old := first.Text(first.Layout.AdminConf())
	first.OnRenew = func(string) error {
		first.Write(first.Layout.AdminConf(), "")
		return errors.New("no space left on device")
	}
	seen := c.run()
	expectIn(t, seen.failures, "no space left")
	expectIn(t, seen.summary, "cp2: not finished")
	expect(t, nil, seen.changed)
	expect(t, old, first.Text(first.Layout.AdminConf()))
}

func TestAMemberIsNotRestartedWhileAnotherIsDown(t *testing.T) {
	c := newCluster(t, true, "cp1")
	host := c.hosts["cp1"]
	host.Issue("etcd-server", soon)
	host.Issue("scheduler.conf", soon)
	host.Etcd.Stop(host.Etcd.Members()[2])
	seen := c.run()
	expectIn(t, seen.warnings, "would leave 1 of 3 voting members healthy")
	expectIn(t, seen.summary, "not finished")
	expect(t, []string{kubecerts.Scheduler}, host.Restarted)

	host.Etcd.Restart(host.Etcd.Members()[2])
	c.converge("renew and restart cp1")
	expect(t, []string{kubecerts.Scheduler, kubecerts.Etcd}, host.Restarted)
}

func TestAMemberRestartsWhileItsAPIServerIsAway(t *testing.T) {
	c := newCluster(t, true, "cp1")
	host := c.hosts["cp1"]
	host.Issue("etcd-server", soon)
	host.Issue("apiserver", soon)
	expectIn(t, c.converge("renew and restart cp1").summary, "restart etcd", "restart kube-apiserver")
	expect(t, []string{kubecerts.APIServer, kubecerts.Etcd}, host.Restarted)
}

// meddling is a clock that does something whenever the job waits.
type meddling struct {
	clock.Clock
	meddle func()
}

func (m meddling) Sleep(ctx context.Context, duration time.Duration) error {
	m.meddle()
	return m.Clock.Sleep(ctx, duration)
}

func TestAMemberIsNotRestartedWhenAnotherFailsWhileTheAPIServerStops(t *testing.T) {
	c := newCluster(t, true, "cp1")
	host := c.hosts["cp1"]
	host.Issue("etcd-server", soon)
	host.Issue("apiserver", soon)
	host.Clock = meddling{host.Clock, sync.OnceFunc(func() { host.Etcd.Stop(host.Etcd.Members()[2]) })}
	expectIn(t, c.run().failures, "would leave 1 of 3 voting members healthy")
	expect(t, []string{kubecerts.APIServer}, host.Restarted)
}

func TestAMemberUnderAnAlarmRestartsAndIsSeenToComeBack(t *testing.T) {
	c := newCluster(t, true, "cp1")
	host := c.hosts["cp1"]
	host.Issue("etcd-server", soon)
	host.Etcd.Raise(host.Etcd.Members()[2], "NOSPACE")
	c.converge("renew and restart cp1")
	expect(t, []string{kubecerts.Etcd}, host.Restarted)
}

func TestTheLastAPIServerThatServesIsNotRestartedAlsoUnderLimit(t *testing.T) {
	c := newCluster(t, false, "cp1", "cp2")
	c.Inventory.Batch, c.Variables["all"]["kubeadm_certs_restart_timeout"] = []string{"cp1"}, 1
	c.hosts["cp1"].Issue("apiserver", soon)
	c.hosts["cp2"].IsDown.Store(true)
	expectIn(t, c.run().failures, "another API server is not ready")
	expect(t, nil, c.hosts["cp1"].Restarted)
}

func TestUnderAnExternalCAItOnlyReports(t *testing.T) {
	for _, isSaid := range []bool{true, false} {
		c := newCluster(t, true, "cp1")
		host := c.hosts["cp1"]
		host.Issue("etcd-peer", soon)
		c.Variables["all"] = object{"kubeadm_certs_external_ca": isSaid, "kubeadm_certs_apiserver_names": "a.test"}
		if !isSaid {
			_ = os.Remove(host.Dir + "/ca.key")
		}
		expectIn(t, c.converge().warnings, "peer.crt ends on", "apiserver.crt lacks a.test, and its CA is external")
	}
}

func TestForceSaysWhenItShortensACertificate(t *testing.T) {
	c := newCluster(t, true, "cp1")
	c.Check, c.Variables["all"]["kubeadm_certs_force"], c.Variables["all"]["kubeadm_certs_validity"] = true, true, "1200h"
	expectIn(t, c.run().warnings, "gives way to one of 50 days")
}

func TestForceRenewsWhatIsNotDueAndAKilledRunIsFinished(t *testing.T) {
	c := newCluster(t, true, "cp1", "cp2")
	c.Variables["all"]["kubeadm_certs_force"] = true
	before := c.files()
	c.Check = true
	expectIn(t, c.run().plan, "apiserver.crt, which falls under kubeadm_certs_force")
	expect(t, before, c.files())

	c.Check = false
	c.KillAfter(1)
	c.run()
	expect(t, []int{4, 0}, []int{len(c.hosts["cp1"].Restarted), len(c.hosts["cp2"].Restarted)})
	expectIn(t, c.mark().Command, "kubeadm_certs -e kubeadm_certs_force=true")

	c.BeforeStep = nil
	seen := c.run()
	expect(t, "", seen.failures)
	expect(t, []string{"renew and restart cp1", "renew and restart cp2"}, seen.changed)
	expect(t, false, c.mark().Unfinished)
	for _, host := range c.hosts {
		expect(t, before[host.Dir+"/ca.crt"], host.Text(host.Dir+"/ca.crt"))
		for _, path := range []string{host.Dir + "/apiserver.crt", host.Dir + "/etcd/peer.crt", host.Layout.AdminConf()} {
			if before[path] == "" || before[path] == host.Text(path) {
				t.Errorf("%s was not renewed", path)
			}
		}
	}
	c.Variables["all"]["kubeadm_certs_force"] = false
	c.converge()
}

func (c cluster) mark() hold.Mark {
	marks, err := hold.In(c.HoldDir("cp1")).Marks()
	expect(c.T, nil, err)
	return marks["kubeadm_certs"]
}

func TestForceOnlyReportsUnderAnExternalCA(t *testing.T) {
	for _, isSaid := range []bool{true, false} {
		c := newCluster(t, true, "cp1")
		c.Variables["all"] = object{"kubeadm_certs_external_ca": isSaid, "kubeadm_certs_force": true}
		if !isSaid {
			_ = os.Remove(c.hosts["cp1"].Dir + "/ca.key")
		}
		before := c.files()
		expectIn(t, c.converge().warnings, "kubeadm_certs_force renews nothing")
		expect(t, before, c.files())
	}
}

func TestAMistypedAddressGoesIntoNoCertificate(t *testing.T) {
	c := newCluster(t, false, "cp1")
	c.Endpoints["cp1"] = object{"variables": object{"ip": "127.0.1.l"}}
	expectIn(t, c.run().failures, `ip is "127.0.1.l"`)
	c.Variables["all"]["kubeadm_certs_apiserver_names"] = "127.0.0.l"
	expectIn(t, c.run().failures, `"127.0.0.l", in kubeadm_certs_apiserver_names`)
}

func TestAHostThatCannotBeRenewedFailsAndTheOthersGoOn(t *testing.T) {
	c := newCluster(t, false, "cp1", "cp2", "cp3", "cp4")
	c.Lost["cp1"] = true
	c.hosts["cp2"].Write(c.hosts["cp2"].Dir+"/apiserver.crt", "")
	_ = os.Remove(c.hosts["cp3"].Layout.Manifest(kubecerts.APIServer))
	c.hosts["cp4"].Issue("admin.conf", soon)
	seen := c.run()
	expectIn(t, seen.failures, "no route to host", "apiserver.crt holds no certificate")
	expectIn(t, seen.warnings, "cp3 has no control plane")
	expect(t, []string{"renew and restart cp4"}, seen.changed)
}

func TestAStoppedKubeletIsNamedAtOnce(t *testing.T) {
	c := newCluster(t, false, "cp1")
	c.hosts["cp1"].Issue("scheduler.conf", soon)
	c.hosts["cp1"].Kubelet.Running = false
	expectIn(t, c.run().failures, "kubelet is not running")
}

func TestANewCertificateLastsAsTheClusterSays(t *testing.T) {
	c := newCluster(t, false, "cp1")
	host := c.hosts["cp1"]
	host.API.Configuration += "certificateValidityPeriod: 2400h0m0s\n"
	host.Issue("apiserver", soon)
	c.converge("renew and restart cp1")
	certificate, _ := kubecerts.ReadCertificate(host.Dir + "/apiserver.crt")
	expect(t, 2400*time.Hour, time.Until(certificate.NotAfter).Round(time.Hour))
}

func TestBadSettingsAreNamed(t *testing.T) {
	for variable, value := range (object{
		"kubeadm_certs_renew_days": -1, "kubeadm_certs_validity": "365d", "kubeadm_certs_restart_timeout": 0,
		"kubeadm_certs_apiserver_names": "https://a.test",
	}) {
		c := newCluster(t, false, "cp1")
		c.Variables["all"][variable] = value
		expectIn(t, c.run().failures, variable)
	}
}

func TestCertificatesAreFoundThroughTheFlagsThatNameThem(t *testing.T) {
	c := newCluster(t, false, "cp1")
	host := c.hosts["cp1"]
	host.Write(host.Home+"/clients.pem", host.Text(host.Dir+"/ca.crt"))
	host.Edit(host.Layout.Manifest(kubecerts.APIServer), host.Dir+"/ca.crt", host.Home+"/clients.pem")
	host.Issue("apiserver", 72*time.Hour)
	expectIn(t, c.converge("renew and restart cp1").summary, "/apiserver.crt, which ends on")

	host.Issue("apiserver", 72*time.Hour)
	host.Write(host.Home+"/own.crt", host.Text(host.Dir+"/apiserver.crt"))
	host.Edit(host.Layout.Manifest(kubecerts.APIServer), host.Dir+"/apiserver.crt", host.Home+"/own.crt")
	c.Check = true
	expectIn(t, c.run().warnings, "own.crt ends on", "which kube-apiserver names in --tls-cert-file")
}

func TestEtcdsPairGetsTheAddressAtWhichItServes(t *testing.T) {
	c := newCluster(t, true, "cp1")
	host := c.hosts["cp1"]
	host.Edit(host.Layout.Manifest(kubecerts.Etcd), `"]}]}`,
		`", "--initial-advertise-peer-urls", "https://10.0.0.1:2380"]}]}`)
	expectIn(t, c.converge("renew and restart cp1").plan, "etcd/peer.crt, which lacks 10.0.0.1")
}

func TestAPodThatMountsARenewedFileRestarts(t *testing.T) {
	c := newCluster(t, false, "cp1")
	host := c.hosts["cp1"]
	host.Write(host.Layout.Manifest("kube-vip"), `spec:
  containers: [{name: kube-vip, args: [manager], volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, hostPath: {path: `+host.Layout.AdminConf()+`}}]`)
	_ = host.Clock.Sleep(t.Context(), 0)
	host.Issue("admin.conf", 72*time.Hour)
	expectIn(t, c.converge("renew and restart cp1").summary, "restart kube-vip")

	// The pod's mount keeps a file that is replaced, and needs no restart while that has the same certificate.
	pod, _ := staticpod.Named(host.Layout.ManifestDir(), "kube-vip")
	pod.Proc = host.Proc
	time.Sleep(50 * time.Millisecond)
	host.Write(pod.AsSeen(host.Layout.AdminConf()), host.Text(host.Layout.AdminConf()))
	host.Write(host.Layout.AdminConf(), host.Text(host.Layout.AdminConf())+"# edited\n")
	expect(t, "", c.run().plan)
}

func TestNothingIsRenewedForAPodWithACopyOfItsManifest(t *testing.T) {
	c := newCluster(t, false, "cp1")
	host := c.hosts["cp1"]
	host.Write(host.Layout.Manifest(kubecerts.Scheduler)+"~", host.Text(host.Layout.Manifest(kubecerts.Scheduler)))
	host.Issue("scheduler.conf", 72*time.Hour)
	seen := c.run()
	expectIn(t, seen.failures, "kube-scheduler.yaml~")
	expect(t, nil, seen.changed)
}

func TestRootsCopyIsRenewedWhileAnotherClusterIsCurrent(t *testing.T) {
	c := newCluster(t, false, "cp1")
	host := c.hosts["cp1"]
	host.Issue("admin.conf", 72*time.Hour)
	admin, _ := kube.ReadKubeconfig(host.Layout.AdminConf())
	certificate, key := admin.InlineCredentials()
	host.Write(host.AdminCopy(), fmt.Sprintf(`current-context: other
contexts: [{name: other, context: {cluster: other, user: other}}, {name: ours, context: {cluster: ours, user: ours}}]
clusters:
- {name: other, cluster: {server: "https://other"}}
- {name: ours, cluster: {server: "https://ours", certificate-authority: %s/ca.crt}}
users: [{name: other, user: {token: t}}, {name: ours, user: {client-certificate-data: %s, client-key-data: %s}}]
`, host.Dir, certificate, key))
	c.converge("renew and restart cp1")
	admin, _ = kube.ReadKubeconfig(host.Layout.AdminConf())
	certificate, key = admin.InlineCredentials()
	expectIn(t, host.Text(host.AdminCopy()), certificate, key, "{token: t}")
}
