package etcdrestore

import (
	"testing"
	"time"

	"keelson/internal/kube"
	"keelson/internal/kubeadm/certs/certstest"
)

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
		host := certstest.New(t, false)
		c.prepare(host)
		changed, err := MarkNode(t.Context(), host.Machine, wanted, time.Minute)
		node := host.API.Nodes["cp1"]
		if err != nil || changed != (c.taints > 0) || !node.IsControlPlane() || len(node.Spec.Taints) != c.taints {
			t.Errorf("%s: got %+v, %v, %v", name, node, changed, err)
		}
	}
}
