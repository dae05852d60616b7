package kubeadmendpoints

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keelson/internal/fake/kubetest"
	"keelson/internal/fake/servicetest"
	"keelson/internal/job/repoint"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
	"keelson/internal/system/staticpod"
)

var annotation = regexp.MustCompile(`, annotations: \{.*?\}`)

func TestAClusterThatFollowsTheInventoryIsLeftAlone(t *testing.T) {
	r := newRole(t)
	r.converge()
	r.same("", r.warnings)
}

func TestWithoutAControlPlaneOrItsManifestsNothingIsDone(t *testing.T) {
	for _, controlPlane := range [][]string{nil, {"w1"}} {
		r := newRole(t)
		r.Inventory.ControlPlane = controlPlane
		r.same("No endpoint was changed.", r.run()+r.warnings+r.lines)
	}
}

func TestALiveMemberOutsideTheInventoryIsDroppedFromAPlayOfOneHost(t *testing.T) {
	r := newRole(t)
	r.Inventory.Etcd, r.Inventory.Batch = []string{"cp1", "cp2"}, []string{"cp2"}
	want := strings.NewReplacer(
		","+urls(2379, "", "cp3"), "", ";"+urls(2383, "", "cp3"), "", `, "`+urls(2379, "", "cp3")+`"`, "")
	before := r.hosts["cp3"].manifest()
	r.converge("cp1", "cp2", "cp3")
	r.same(want.Replace(before), annotation.ReplaceAllString(r.hosts["cp3"].manifest(), ""))
	r.same(want.Replace(r.cluster.Configuration), r.stored("kubeadm-config", "ClusterConfiguration"))
}

func TestOnlyAHealthyVoterIsAddedAndASilentMemberIsKept(t *testing.T) {
	r := newRole(t)
	r.members, r.learners = append(r.members, "e4", "e5", "e6"), []string{"e5"}
	r.Inventory.Etcd = slices.Concat(r.members, []string{"e7"})
	for _, name := range []string{"e4", "e5", "e6", "e7"} {
		r.Endpoints[name] = object{"variables": object{"ip": address(name)}}
	}
	r.down = []string{address("e6")}
	r.kill("cp3")
	r.converge("cp1", "cp2")
	r.has(r.hosts["cp1"].manifest(), `=`+urls(2379, ",", "cp1", "cp2", "cp3", "e4")+`"`)
	r.has(r.warnings, "keep the endpoints that they have: cp3.")
}

func TestNoListChangesWhileTheMembersDataDiffers(t *testing.T) {
	r := newRole(t)
	r.setServers(urls(2379, ",", r.members...), urls(2379, ",", "cp1"))
	r.comparison.Groups = make([]etcd.Group, 2)
	before := r.state()
	r.has(r.run(), "hold different data")
	r.same(before, r.state())
}

func TestAMistypedAddressChangesNoEndpoint(t *testing.T) {
	r := newRole(t)
	r.Endpoints["cp2"] = object{"variables": object{"ip": "127.0.1.l"}}
	before := r.state()
	r.has(r.run(), `cp2: ip is "127.0.1.l"`)
	r.same(before, r.state())
}

func TestEtcdsBalancerAndAMembersOtherNameAreKept(t *testing.T) {
	for _, list := range []string{"https://192.0.2.9:2379", "https://127.0.0.1:2379," + urls(2379, ",", "cp1", "cp2") +
		",https://alias.example:2379"} {
		r := newRole(t)
		r.balancer = "192.0.2.9"
		r.setServers(urls(2379, ",", r.members...), list)
		r.converge()
	}
}

func TestNothingIsDroppedWhereItCannotBeTold(t *testing.T) {
	r := newRole(t)
	r.kill("cp3")
	delete(r.Endpoints, "cp3")
	r.converge()
	r.has(r.warnings, "the address of cp3 is not known")

	r = newRole(t)
	r.Inventory.Etcd = []string{"w1"}
	r.converge()
	r.has(r.warnings, "no host of the inventory is a healthy voter")
}

func TestAPIServersThatLostEveryMemberGetTheInventorysOnlyIfTheyHoldKubernetes(t *testing.T) {
	r := newRole(t)
	r.setServers(urls(2379, ",", r.members...), "https://192.0.2.1:2379")
	for _, h := range r.hosts {
		h.breaksOn = "192.0.2.1"
	}
	r.isEmpty = true
	r.has(r.run(), "shows no data of Kubernetes'")
	r.isEmpty = false
	r.same("", r.run())
	r.has(r.hosts["cp3"].manifest(), `=`+urls(2379, ",", r.members...)+`"`)
}

func TestAnAPIServerThatDoesNotComeBackGetsItsOldManifestAndStopsTheRun(t *testing.T) {
	r := newRole(t)
	r.Inventory.Etcd, r.Variables["all"]["kubeadm_endpoints_timeout"] = []string{"cp1", "cp2"}, 1
	r.hosts["cp2"].breaksOn = "restarted-at"
	before := r.state()
	r.has(r.run(), "cp2: no new kube-apiserver was ready within 1s", "has its old manifest again, and is ready")
	before[r.hosts["cp1"].Layout.Manifest("kube-apiserver")] = r.hosts["cp1"].manifest()
	r.same(before, r.state())
}

func TestTheLastAPIServerThatServesIsNotRestarted(t *testing.T) {
	r := newRole(t)
	r.Variables["all"]["kubeadm_endpoints_timeout"] = 1
	r.hosts["cp2"].breaksOn, r.hosts["cp3"].breaksOn = "mine", "mine"
	last := r.hosts["cp1"]
	last.Write(last.Layout.Manifest("kube-apiserver"), strings.Replace(last.manifest(), ","+urls(2379, "", "cp3"), "", 1))
	before := r.state()
	r.has(r.run(), "cp1: kube-apiserver was not restarted, since another one is not ready")
	r.same(before, r.state())
	r.hosts["cp2"].breaksOn = ""
	r.converge("cp1")
}

func TestARestartThatWasCutShortIsFinishedOrTakenBack(t *testing.T) {
	for _, breaksOn := range []string{"", `.2:2379"`} {
		r := newRole(t)
		r.Inventory.Etcd, r.Variables["all"]["kubeadm_endpoints_timeout"] = []string{"cp1", "cp2"}, 1
		h := r.hosts["cp1"]
		before := h.manifest()
		h.onSleep = func() { panic("killed") }
		func() {
			defer func() { _ = recover() }()
			found := h.machine.Inspect(h.machine.Read(t.Context(), "", repoint.Sections()))
			turn := repoint.Restart{From: repoint.ListsOf(found.APIServer), Limit: 1e9}
			turn.To = repoint.Lists{Servers: turn.From.Servers[:2], Overrides: turn.From.Overrides}
			_ = h.machine.RestartAPIServer(t.Context(), turn)
		}()
		if h.onSleep, h.breaksOn = nil, breaksOn; breaksOn == "" {
			r.converge("cp1", "cp2", "cp3")
		} else {
			r.has(r.run(), "has its old manifest again")
			r.same(before, annotation.ReplaceAllString(h.manifest(), ""))
		}
	}
}

// depart takes the first host out of the inventory, dead, in a cluster whose etcd lists need no change.
func depart(t *testing.T) *role {
	r := newRole(t)
	r.kill("cp1")
	r.forget("cp1")
	r.Inventory.Etcd = r.members
	return r
}

func (r *role) serverOf(path string) string {
	config, err := kube.ReadKubeconfig(path)
	if err != nil {
		r.Fatal(err)
	}
	return config.Server
}

func TestEverythingPointsAwayFromAHostThatHasLeft(t *testing.T) {
	r := depart(t)
	w1, cp3, to := r.hosts["w1"], r.hosts["cp3"], r.hosts["cp2"].server
	crlf := "\ufeff# é\r\n" + strings.ReplaceAll(w1.Read(w1.Layout.KubeletConf()), "\n", "\r\n")
	w1.Write(w1.Layout.KubeletConf(), crlf)
	foreign := kubetest.NewCA().Kubeconfig(first, "admin", kubetest.Never())
	w1.Write(w1.machine.Home+"/.kube/config", foreign)
	cp3.Write(cp3.Layout.KubernetesDir+"/scheduler.conf", cp3.Read(cp3.Layout.AdminConf()))
	cp3.Write(cp3.Layout.Manifest("kube-scheduler"), "metadata: {}\nspec: {containers: [{}]}\n")
	_ = cp3.Sleep(t.Context(), 0)
	cp3.Kubelet.Running = false

	r.converge("cp2", "cp3", "w1")
	r.same(strings.Replace(crlf, first, to, 1), w1.Read(w1.Layout.KubeletConf()))
	r.same(foreign, w1.Read(w1.machine.Home+"/.kube/config"))
	r.same([]int{1, 0, 3}, []int{w1.restarts, cp3.restarts, cp3.starts})
	r.same(to, r.serverOf(cp3.Layout.AdminConf()))
	r.has(r.stored("kubeadm-config", "ClusterConfiguration"), "controlPlaneEndpoint: "+to[len("https://"):]+"\n")
	r.has(r.stored("cluster-info", "kubeconfig")+r.stored("kube-proxy", "kubeconfig.conf"), to+"\n    cert", to+"\n")
	r.same([]string{"kube-proxy"}, r.cluster.Restarted)
	if strings.Contains(r.Mail(), "key-data") {
		t.Error("a key is in the mail")
	}
}

func TestAWorkerThatWasOffIsRepointedAfterTheNodeIsGone(t *testing.T) {
	r := depart(t)
	r.Lost["w1"] = true
	r.converge("cp2", "cp3")
	delete(r.cluster.Nodes, "cp1")
	r.Lost["w1"] = false
	r.converge("w1")
}

func TestASilentAddressIsKeptUntilItIsKnownToBeADepartedHosts(t *testing.T) {
	r := newRole(t)
	r.kill("cp1")
	r.converge()
	r.has(r.warnings, first+" does not serve the cluster, and was kept since the inventory has it")

	r = depart(t)
	delete(r.cluster.Nodes, "cp1")
	r.converge()
	r.has(r.warnings, "may be a load balancer", "-e kubeadm_endpoints_departed=198.51.100.1")
	r.Variables["all"]["kubeadm_endpoints_departed"] = "198.51.100.1:6443"
	r.has(r.run(), "with no port")
	r.Variables["all"]["kubeadm_endpoints_departed"] = "198.51.100.1"
	r.converge("cp2", "cp3", "w1")
}

func TestTheInventorysBalancerIsNeverReplaced(t *testing.T) {
	r := depart(t)
	r.Endpoints["cp2"]["variables"].(object)["loadbalancer_apiserver"] = object{"address": address("cp1")}
	r.converge("cp2") // only the note of the Node's name
	r.same(first, r.serverOf(r.hosts["w1"].Layout.KubeletConf()))
}

func TestAnAddressThatTheCertificateLacksIsPassedOver(t *testing.T) {
	r := depart(t)
	r.Endpoints["cp2"]["variables"].(object)["access_ip"] = "192.0.2.2"
	r.down = append(r.down, "192.0.2.2")
	r.converge("cp2", "cp3", "w1")
	r.same(r.hosts["cp2"].server, r.serverOf(r.hosts["w1"].Layout.KubeletConf()))
}

func TestAKubeletThatWasNotRestartedIsByTheNextRun(t *testing.T) {
	r := depart(t)
	w1 := r.hosts["w1"]
	services := w1.machine.Services
	w1.machine.Services = servicetest.Manager{}
	r.has(r.run(), "w1: cannot find the unit kubelet")
	w1.machine.Services = services
	r.converge("w1")
	r.same(1, w1.restarts)
}

func TestWithNoHostToActThroughNothingIsChanged(t *testing.T) {
	r := depart(t)
	r.Lost["cp2"], r.Inventory.Etcd = true, []string{"cp3"}
	h := r.hosts["cp3"]
	h.Write(h.Layout.AdminConf(), r.cluster.CA.Kubeconfig(first, "admin", h.Now().AddDate(0, 0, -1)))
	r.has(r.run(), "cp2: no route to host; cp3: ", "run keelson.kube.kubeadm_certs")
	r.same(nil, os.WriteFile(h.Layout.KubernetesDir+"/.keelson-endpoints", []byte("{"), 0o600))
	r.has(r.run(), "cp3 cannot be inspected", "is damaged")
}

func TestEveryEntryOfRootsKubeconfigWithOurCAMoves(t *testing.T) {
	r := depart(t)
	w1 := r.hosts["w1"]
	encode := func(ca string) string { return base64.StdEncoding.EncodeToString([]byte(ca)) }
	text := fmt.Sprintf(`current-context: other
contexts: [{name: other, context: {cluster: other}}]
clusters:
- {name: other, cluster: {server: "https://other:6443", certificate-authority-data: %s}}
- {name: ours, cluster: {server: %q, certificate-authority-data: %s}}
`, encode(kubetest.NewCA().CertPEM), first, encode(r.cluster.CA.CertPEM))
	w1.Write(w1.machine.Home+"/.kube/config", text)
	r.converge("cp2", "cp3", "w1")
	r.same(strings.Replace(text, first, r.hosts["cp2"].server, 1), w1.Read(w1.machine.Home+"/.kube/config"))
}

func TestClusterInfoGetsTheClustersCA(t *testing.T) {
	r := newRole(t)
	other := kubetest.NewCA().Kubeconfig(first, "", kubetest.Never())
	r.cluster.ConfigMaps["cluster-info"] = kube.ConfigMap{Data: map[string]string{"kubeconfig": other}}
	r.converge("cp1")
	r.has(r.stored("cluster-info", "kubeconfig"), base64.StdEncoding.EncodeToString([]byte(r.cluster.CA.CertPEM)))
}

func TestNoAPIServerRestartsWhileOneThatMustHasACopyOfItsManifest(t *testing.T) {
	r := newRole(t)
	r.Inventory.Etcd = r.Inventory.Etcd[:2]
	cp1, cp3 := r.hosts["cp1"], r.hosts["cp3"]
	cp3.Write(cp3.Layout.Manifest("kube-apiserver")+".bak", cp3.manifest())
	before := cp1.manifest()
	for _, r.Check = range []bool{true, false} {
		r.has(r.run(), "no API server was restarted", "kube-apiserver.yaml.bak")
	}
	r.same(before, cp1.manifest())
}

func TestAPodThatMountsAKubeconfigWhichMovesIsRestarted(t *testing.T) {
	r := depart(t)
	cp3 := r.hosts["cp3"]
	cp3.Write(cp3.Layout.Manifest("kube-scheduler"), `spec:
  containers: [{volumeMounts: [{name: a, mountPath: /a}]}]
  volumes: [{name: a, hostPath: {path: `+cp3.Layout.AdminConf()+`}}]`)
	_ = cp3.Sleep(t.Context(), 0)
	r.converge("cp2", "cp3", "w1")
	r.has(cp3.Read(cp3.Layout.Manifest("kube-scheduler")), staticpod.Annotation)
}
