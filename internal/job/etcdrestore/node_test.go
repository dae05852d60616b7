package etcdrestore

import (
	"context"
	"fmt"
	"testing"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/fake/certstest"
	"keelson/internal/system/kube"
)

// reporting is a clock in whose pauses kubelet gives its Node a status.
type reporting struct {
	clock.Clock
	host *certstest.Host
}

func (r reporting) Sleep(ctx context.Context, duration time.Duration) error {
	r.host.API.Nodes["cp1"].Status.Conditions = []kube.Condition{{Type: "Ready", Status: "True"}}
	return r.Clock.Sleep(ctx, duration)
}

func newHost(t *testing.T) *certstest.Host {
	host := certstest.New(t, false)
	host.Clock = reporting{host.Clock, host}
	return host
}

func TestKubeletIsNotRestartedOnANodeThatHasNoStatus(t *testing.T) {
	_, err := MarkNode(t.Context(), certstest.New(t, false).Machine, kube.Marks{}, time.Minute)
	wantError(t, err, "its kubelet to report to the new Node")
}

func TestOnlyANodeThatTheSnapshotLacksIsMarked(t *testing.T) {
	wanted := kube.Marks{Taints: []kube.Taint{{Key: kube.ControlPlaneRole, Effect: "NoSchedule"}}}
	for name, c := range map[string]struct {
		prepare func(*certstest.Host)
		taints  int
	}{
		"missing":            {func(*certstest.Host) {}, 1},
		"registered by then": {func(h *certstest.Host) { h.API.Register("cp1") }, 1},
		"in the snapshot": {
			func(h *certstest.Host) { h.API.Register("cp1").Metadata.Labels[kube.ControlPlaneRole] = "" }, 0,
		},
	} {
		host := newHost(t)
		c.prepare(host)
		changed, err := MarkNode(t.Context(), host.Machine, wanted, time.Minute)
		node := host.API.Nodes["cp1"]
		if err != nil || changed != (c.taints > 0) || !node.IsControlPlane() || len(node.Spec.Taints) != c.taints {
			t.Errorf("%s: got %+v, %v, %v", name, node, changed, err)
		}
	}
}

func TestANodeThatWeMakeHasWhatItsKubeletWouldRegister(t *testing.T) {
	host := newHost(t)
	host.Write(host.Home+"/kubelet.yaml", "providerID: cloud://1\nregisterWithTaints: [{key: own, effect: NoExecute}]")
	host.Kubelet.Loaded.Commands = [][]string{
		{"kubelet", "--config", host.Home + "/kubelet.yaml", "--cloud-provider=external", "--node-labels=zone=a"},
	}
	_, err := MarkNode(t.Context(), host.Machine, kube.Marks{}, time.Minute)
	node := host.API.Nodes["cp1"]
	got := fmt.Sprint(node.Spec.ProviderID, node.Spec.Taints, node.Metadata.Labels["zone"])
	if err != nil || got != "cloud://1[own:NoExecute node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule]a" {
		t.Errorf("got %s, %v", got, err)
	}
}
