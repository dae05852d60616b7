package kubeadmleave

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"keelson/internal/system/kube"
)

func TestAPodThatToleratesEveryTaintIsEvictedOnce(t *testing.T) {
	r := newRole(t, "w1")
	r.addPod("tolerant", "StatefulSet")
	r.cluster.Tolerant = []string{"default/tolerant"}
	r.same("", r.run())
	r.same("tolerant+", r.cluster.Pods["w1"][0].Metadata.UID)
}

func TestKubeletRunsUntilTheVolumesOfTheEvictedPodsAreDetached(t *testing.T) {
	r := newRole(t, "w1")
	r.addPod("database", "StatefulSet", kube.Volume{PersistentVolumeClaim: &kube.Claim{ClaimName: "data"}})
	r.addPod("agent", "DaemonSet", kube.Volume{PersistentVolumeClaim: &kube.Claim{ClaimName: "logs"}})
	detached := r.cluster.Clock.Now().Add(7 * time.Minute)
	r.cluster.Attached = func(string) []string {
		if r.cluster.Clock.Now().Before(detached) {
			return []string{"data", "logs"}
		}
		return []string{"logs"}
	}
	r.has(r.run(), "these volumes are still attached: data. ")
	r.same(true, r.hosts["w1"].Kubelet.Running)
	r.same("", r.run())
	r.same(false, r.cluster.Clock.Now().Before(detached))
}

func TestAHostThatHasJustDiedLeavesOnceItsLeaseHasLapsed(t *testing.T) {
	none := kube.Lease{}
	for _, lease := range []kube.Lease{{RenewTime: "once", LeaseDurationSeconds: 40}, none} {
		r := newRole(t, "w1")
		r.Lost["w1"], r.cluster.Stale = true, map[string]kube.Lease{"w1": lease}
		r.wantRefusal("a kubelet still reports", "kubeadm_leave_dead=true")
		r.Variables["all"]["kubeadm_leave_dead"] = true
		start := r.cluster.Clock.Now()
		r.same("", r.run())
		r.has(r.lines, "the Node w1: deleted")
		r.same(true, r.cluster.Clock.Now().Sub(start) > 40*time.Second)
	}
}

func TestKubeVIPStopsBeforeTheAPIServer(t *testing.T) {
	r := newRole(t, "cp1")
	h := r.hosts["cp1"]
	h.Write(h.root+"/proc/9/stat", "9 (kube-vip) S"+strings.Repeat(" 7", 30))
	h.Write(h.root+"/proc/9/cgroup", "0::/kubepods/x")
	var signalled []int
	send := h.machine.Signal
	h.machine.Signal = func(pid int, signal syscall.Signal) error {
		signalled = append(signalled, pid)
		return send(pid, signal)
	}
	r.same("", r.run())
	r.same([]int{9, 1}, signalled[:2])
}
