package kubeadmtest

import (
	"errors"
	"strings"
	"testing"

	"keelson/internal/system/etcd"
	"keelson/internal/system/kubeadm"
)

// The tests that use the fake prove nothing if it forgives what the real kubeadm does not.
func TestTheFakeStopsWhereItIsToldAndRefusesAPhaseThatItLacks(t *testing.T) {
	c := NewCluster(t)
	h, path := c.NewAdminHost(), c.Dir+"/join.yaml"
	h.Program.Phases = Phases("1.36")
	h.Write(path, "nodeRegistration: {name: n}\ncontrolPlane: {localAPIEndpoint: {advertiseAddress: 198.51.100.2}}")

	err := h.Kubeadm.Join(t.Context(), path, kubeadm.Join{SkipPhases: []string{kubeadm.PhaseOldEtcdJoin}})
	if err == nil || c.Nodes["n"] != nil {
		t.Errorf("a phase that it lacks gave %v", err)
	}

	killed := errors.New("killed")
	h.Program.FailBefore[kubeadm.PhaseMarkControlPlane] = killed
	err = h.Kubeadm.Join(t.Context(), path, kubeadm.Join{})
	if !errors.Is(err, killed) || c.Nodes["n"].IsControlPlane() {
		t.Errorf("the join gave %v, and the Node %v", err, c.Nodes["n"])
	}
	if live, err := h.Etcd.Survey(t.Context(), etcd.Access{}, nil); err != nil || len(live.Members) != 2 {
		t.Errorf("etcd has %v, %v", live, err)
	}
}

func TestTheFakeUploadsNothingInTheClear(t *testing.T) {
	c := NewCluster(t)
	err := c.NewHost().Kubeadm.UploadCerts(t.Context(), []byte("certificateKey: "+strings.Repeat("ab", 32)), nil)
	key := string(c.Secrets[kubeadm.CertsSecret].Data["ca.key"])
	if err != nil || key == "" || strings.Contains(key, "KEY") {
		t.Errorf("got %q, %v", key, err)
	}
}
