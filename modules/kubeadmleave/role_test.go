package kubeadmleave

import (
	"os"
	"strings"
	"testing"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/job/leave"
	"keelson/internal/system/kube"
)

func TestALiveControlPlaneHostLeavesWithItsDataAndWithoutTheKeys(t *testing.T) {
	r := newRole(t, "cp1")
	h, lone := r.hosts["cp1"], kubetest.NewCA().KeyPEM
	h.Write(h.root+"/pki/sa.key", lone)
	h.Write(h.root+"/pki/ca.key.2026-01-02@03:04:05~", r.cluster.CA.KeyPEM)
	r.converge()
	r.same(2, len(r.cluster.Etcd.Members()))
	r.same([]bool{false, false, false}, []bool{r.cluster.Nodes["cp1"] != nil, h.Kubelet.Running, h.Kubelet.Enabled})
	r.same([]string{"precious"}, h.find("data/member.*~/wal"))
	r.same([]string{"the user's"}, h.find("kubernetes/manifests/*"))
	r.same([]string{"0::/system.slice/x"}, h.find("proc/*/cgroup"))
	r.same([]string{lone}, h.find("pki/*.key*"))
	r.same([]string(nil), append(h.find("kubernetes/*.conf"), h.find("kubelet/pki")...))
	r.has(r.lines, "cp1 keeps these keys", "pki/sa.key", "Take cp1 out of the inventory")
	r.has(r.leaving.Names[1], "198.51.100.1")
}

func TestAnotherPodsEtcdIsNotStopped(t *testing.T) {
	r := newRole(t, "cp1")
	h := r.hosts["cp1"]
	h.Write(h.root+"/proc/9/stat", "9 (etcd) S"+strings.Repeat(" 7", 30))
	h.Write(h.root+"/proc/9/cgroup", "0::/kubepods/tenant")
	h.Write(h.root+"/proc/9/cmdline", "etcd\x00--data-dir=/tenant")
	r.converge()
	r.same([]string{"0::/system.slice/x", "0::/kubepods/tenant"}, h.find("proc/*/cgroup"))
}

func TestADeadHostWhoseNodeIsGoneAlreadyMayStillHaveTheKeys(t *testing.T) {
	r := newRole(t, "cp1")
	r.kill("cp1")
	r.Variables["all"]["kubeadm_leave_dead"] = true
	r.converge()
	r.same("", r.run())
	r.has(r.lines, "cp1 is not in the cluster", "CA keys may still be on its disk")
}

func TestAMistypedNameFailsAndOneThatHasLeftPasses(t *testing.T) {
	r := newRole(t, "cpp1,w1")
	r.Lost["cpp1"] = true
	r.wantRefusal("cpp1: it is no Node", `the nearest names are "cp1"`)

	r.Variables["all"]["kubeadm_leave_hosts"] = "w1"
	r.converge()
	r.Lost["w1"] = true
	r.forget("w1")
	r.same("", r.run())
	r.has(r.lines, "w1 is not in the cluster")
}

func TestOnlyTheHostsWhoseDataDiffersMayLeave(t *testing.T) {
	r := newRole(t, "w1")
	r.cluster.Etcd.Hold(r.cluster.Etcd.Members()[2], etcdtest.Content{Hash: 7})
	r.wantRefusal("hold different data")
	r.Variables["all"]["kubeadm_leave_hosts"] = "cp1"
	r.wantRefusal("hold different data")
	r.Variables["all"]["kubeadm_leave_hosts"] = "cp3"
	r.converge()
}

func TestALeaveNamesTheAlarmThatWouldRefuseItsWrites(t *testing.T) {
	r := newRole(t, "cp1")
	r.cluster.Etcd.Raise(r.cluster.Etcd.Members()[2], "NOSPACE")
	r.wantRefusal("no writes under the alarm NOSPACE")
}

func TestADeadHostLeavesOnlyOnTheUsersWord(t *testing.T) {
	for _, isInInventory := range []bool{true, false} {
		r := newRole(t, "cp1")
		if r.kill("cp1"); !isInInventory {
			r.forget("cp1")
		}
		r.wantRefusal("cp1: it does not answer (no route to host)", "-e kubeadm_leave_dead=true")
		r.Variables["all"]["kubeadm_leave_dead"] = "true"
		r.converge()
		r.same(2, len(r.cluster.Etcd.Members()))
		r.has(r.lines, "the Node cp1: deleted", "CA keys are still out there")
	}
}

func TestAHostThatShowsLifeIsNeverTakenForDead(t *testing.T) {
	r := newRole(t, "cp1")
	r.Lost["cp1"], r.Variables["all"]["kubeadm_leave_dead"] = true, true
	r.wantRefusal("a kubelet still reports to the Node cp1")
	r.cluster.Nodes["cp1"].Status.Conditions = nil
	r.wantRefusal("its etcd member still answers")
}

func TestTheLastControlPlaneHostAndTheQuorumAreKept(t *testing.T) {
	newRole(t, "cp1,cp2,cp3").wantRefusal("no control-plane host would be left")

	r := newRole(t, "cp1,cp2")
	r.kill("cp3")
	r.wantRefusal("no working control-plane host would be left", "cp3: no route to host")
	r.Variables["all"]["kubeadm_leave_hosts"] = "cp1"
	r.wantRefusal("would leave 1 of 2 voting members healthy")
	r.Variables["all"] = object{"kubeadm_leave_hosts": []string{"cp1", "cp3"}, "kubeadm_leave_dead": true}
	r.converge()
	r.same(1, len(r.cluster.Etcd.Members()))
}

func TestHostsAreNeverGuessed(t *testing.T) {
	newRole(t, "").wantRefusal("No host is named")
	newRole(t, "w*").wantRefusal("no pattern")
}

func TestKubespraysSettingsThatAreNotReadGetAWarning(t *testing.T) {
	for name, value := range (object{"reset_nodes": false, "drain_retries": 5, "drain_retry_delay_seconds": 1}) {
		r := newRole(t, "w1")
		r.Variables["all"][name] = value
		r.same("", r.run())
		r.has(r.warnings, name, "not read")
	}
}

func TestTheWrongMachineIsNotTouched(t *testing.T) {
	r := newRole(t, "w1")
	h := r.hosts["w1"]
	h.Write(h.Layout.KubeletConf(), r.cluster.CA.Kubeconfig(kubeadmtest.Server, "system:node:cp2", kubetest.Never()))
	r.wantRefusal("its kubelet is the Node cp2, and not w1")
	r.Variables["w1"]["kube_override_hostname"] = ""
	r.wantRefusal("its Node cp2 is that of the host cp2")
	h.Write(h.Layout.KubeletConf(), kubetest.NewCA().Kubeconfig(kubeadmtest.Server, "system:node:w1", kubetest.Never()))
	r.wantRefusal("belongs to another cluster")
	r.forget("w1")
	r.wantRefusal("the machine that answers to this name is not that Node")
}

func TestALiveHostThatTheInventoryLacksLeavesOnceItHasProvedItself(t *testing.T) {
	r := newRole(t, "w1")
	r.forget("w1")
	r.converge()
	r.same(false, r.hosts["w1"].Kubelet.Running)
	r.same([]string(nil), r.leaving.Names)
}

func TestADeadHostThatNamedItsOwnNodeIsFoundByItsAddress(t *testing.T) {
	r := newRole(t, "w1")
	r.kill("w1")
	r.cluster.Nodes["w1"].Metadata.Name = "its-hostname"
	r.cluster.Nodes["its-hostname"] = r.cluster.Nodes["w1"]
	delete(r.cluster.Nodes, "w1")
	r.Variables["w1"]["kube_override_hostname"], r.Variables["all"]["kubeadm_leave_dead"] = "", true
	r.converge()
	r.has(r.lines, "the Node its-hostname: deleted")
}

func TestADrainAsksConsentAndRespectsABudget(t *testing.T) {
	r := newRole(t, "w1")
	r.addPod("bare", "")
	r.addPod("cache", "ReplicaSet", kube.Volume{EmptyDir: &struct{}{}})
	r.addPod("agent", "DaemonSet", kube.Volume{EmptyDir: &struct{}{}})
	r.addPod("guarded", "ReplicaSet")
	r.wantRefusal("again: default/bare. ", "kubeadm_leave_delete_bare_pods=true", "data: default/cache. ")

	r.Variables["all"]["kubeadm_leave_delete_bare_pods"] = true
	r.Variables["all"]["kubeadm_leave_delete_emptydir_data"] = true
	r.cluster.Protected = []string{"default/guarded"}
	r.has(r.run(), "waited 6m0s", "these are left: default/guarded (Cannot evict pod", "kubectl uncordon w1",
		"This was done:", "default/bare, default/cache: evicted")
	r.same([]bool{true, true}, []bool{r.cluster.Nodes["w1"].Spec.Unschedulable, r.hosts["w1"].Kubelet.Running})

	r.cluster.Protected = nil
	r.converge()
	r.same(1, len(r.cluster.Pods["w1"]))
}

func TestARunThatWasKilledOnTheHostIsFinished(t *testing.T) {
	for done := range 8 {
		r := newRole(t, "cp3")
		h := r.hosts["cp3"]
		t.Chdir(h.root)
		work, err := h.machine.PlanRetirement(t.Context(), leave.Retirement{CertificatesDir: "pki", IsStacked: true})
		r.same(nil, err)
		work.SetAside = work.SetAside[:done]
		r.same(nil, h.machine.Retire(t.Context(), work))
		r.converge()
		r.same([]string{"precious"}, h.find("data/member.*~/wal"))
		r.same([]string(nil), h.find("kubernetes/*.conf"))
	}
}

func TestAnExternalMemberIsLeftToEtcdMembers(t *testing.T) {
	r := newRole(t, "cp3")
	r.cluster.Configuration += "etcd: {external: {}}\n"
	for _, h := range r.hosts {
		_ = os.Remove(h.Layout.Manifest("etcd"))
	}
	r.converge()
	r.same(3, len(r.cluster.Etcd.Members()))
	r.same([]string{"precious"}, r.hosts["cp3"].find("data/member/wal"))
	r.same(2, len(r.hosts["cp3"].find("proc/*/cgroup")))
	r.has(r.lines, "keelson.kube.etcd_members -e etcd_members_remove=198.51.100.3")
}

func TestTheKeysOfTheSecretsGoOnlyWhenARemainingHostHoldsThem(t *testing.T) {
	for keys, want := range map[string][]string{"secret: shared": nil, "secret: lone": {"secret: lone"}} {
		r := newRole(t, "cp1")
		for name, text := range map[string]string{"cp1": keys, "cp2": "secret: shared"} {
			h := r.hosts[name]
			manifest, flag := h.Layout.Manifest("kube-apiserver"), "--encryption-provider-config="+h.root+"/keys.yaml"
			h.Write(manifest, strings.Replace(h.Read(manifest), "--secure-port", flag+", --secure-port", 1))
			h.Write(h.root+"/keys.yaml", text)
		}
		r.converge()
		r.same(want, r.hosts["cp1"].find("keys.yaml*"))
		r.same([]string(nil), r.hosts["cp1"].find("keys.yaml"))
	}
}

func TestAWorkerAtADeadHostsAddressLeavesWithoutThatHostsMember(t *testing.T) {
	r := newRole(t, "w1")
	r.kill("cp2")
	r.Endpoints["w1"] = r.Endpoints["cp2"]
	r.cluster.Nodes["w1"].Status.Addresses = r.cluster.Nodes["cp2"].Status.Addresses
	r.converge()
	r.same(3, len(r.cluster.Etcd.Members()))
}

func TestACopyOfAManifestLeavesWithIt(t *testing.T) {
	r := newRole(t, "cp2")
	h := r.hosts["cp2"]
	h.Write(h.Layout.Manifest("kube-apiserver")+".bak", h.Read(h.Layout.Manifest("kube-apiserver")))
	r.converge()
	r.same([]string{"the user's"}, h.find("kubernetes/manifests/*"))
}

func TestAHostWithAnotherConfigDirLeaves(t *testing.T) {
	r := newRole(t, "w1")
	h := r.hosts["w1"]
	r.same(nil, os.Rename(h.Layout.KubernetesDir, h.root+"/moved"))
	r.Variables["w1"]["kube_config_dir"] = h.root + "/moved"
	r.same("", r.run())
	r.same([]int{0, 1}, []int{len(h.find("moved/kubelet.conf")), len(h.find("moved/kubelet.conf.*~"))})
}

func TestAWorkerThatCannotBePointedAwayIsRefusedBeforeTheCordon(t *testing.T) {
	r := newRole(t, "cp1")
	r.Inventory.Batch = []string{"cp2"}
	w1 := r.hosts["w1"]
	w1.WriteNginx("events {}")
	r.wantRefusal("the local proxy of w1 may have no other upstream")
	w1.Write(w1.Layout.Manifest("kube-apiserver"), "spec: {containers: [{command: [sh, -c, kube-apiserver]}]}")
	r.wantRefusal("w1 cannot be inspected")
}
