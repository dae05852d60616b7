package kubeadmjoin

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/system/kubeadm"
)

func TestHostsJoinAndTheirCredentialsAreRevoked(t *testing.T) {
	r := newRole(t, "cp2", "w1")
	r.converge("cp2", "w1")
	r.wantCredentialsRevoked()
	if !r.cluster.Nodes["cp2"].IsControlPlane() || !strings.Contains(r.output, `"kubeadm_join_joined":["w1"]`) {
		t.Errorf("got %s", r.output)
	}
}

func TestAWorkerNeverGetsTheCertificateKey(t *testing.T) {
	r := newRole(t, "cp2", "w1", "rr1")
	opened, mail := map[string]credentials{}, ""
	r.afterGrant = func() {
		var topics map[string]json.RawMessage
		var grants map[string]granted
		mail = r.Mail()
		err := errors.Join(json.Unmarshal([]byte(mail), &topics), json.Unmarshal(topics["kubeadmjoin.granted"], &grants))
		if err != nil {
			t.Fatal(err)
		}
		for host, grant := range grants {
			var own credentials
			if err := unseal(r.hosts[host].Layout, sealPurpose, host, grant.Sealed, &own); err != nil {
				t.Fatal(err)
			}
			opened[host] = own
		}
		if unseal(r.hosts["w1"].Layout, sealPurpose, "cp2", grants["cp2"].Sealed, &credentials{}) == nil {
			t.Error("a worker can open a control plane's credentials")
		}
	}
	r.run()
	r.wantNoFailure()

	all := opened["cp2"]
	if len(all.CertificateKey) != 64 || all.Token == "" {
		t.Fatalf("the control plane got %+v", all)
	}
	for _, worker := range []string{"w1", "rr1"} {
		onDisk := strings.Contains(r.workerConfiguration(worker), all.CertificateKey)
		if opened[worker] != (credentials{Token: all.Token}) || onDisk {
			t.Errorf("%s got %+v", worker, opened[worker])
		}
	}
	if text := mail + r.output; strings.Contains(text, all.CertificateKey) || strings.Contains(text, all.Token) {
		t.Error("a secret is in the mail or in a result")
	}
}

func TestOnlyWhatIsNeededIsMade(t *testing.T) {
	r := newRole(t, "w1")
	r.Variables["all"]["kubeadm_join_token"] = kubeadmtest.Token
	r.afterGrant = r.wantCredentialsRevoked
	r.converge("w1")
	used := strings.Contains(r.workerConfiguration("w1"), kubeadmtest.Token)
	if !used || strings.Contains(r.output, kubeadmtest.Token) {
		t.Errorf("the preset token was not used, or was shown: %s", r.output)
	}
}

func TestAnotherControlPlaneGrantsWhenTheFirstIsLost(t *testing.T) {
	r := newRole(t, "cp2", "w1")
	r.Inventory.Batch = []string{"cp2"}
	r.converge("cp2")
	r.Inventory.Batch, r.Lost["cp1"] = []string{"w1"}, true
	r.Variables["w1"]["node_labels"] = object{"a": "b"}
	r.converge("w1")
	r.wantCredentialsRevoked()
}

func TestWithNoHostToGrantEachSaysWhyInACheckToo(t *testing.T) {
	r := newRole(t, "cp2", "cp3", "w1")
	r.Lost["cp1"] = true
	for _, r.Check = range []bool{true, false} {
		r.run()
		r.wantFailure("cp2", "`kubeadm init` on one first.\ncp1: no route to host\ncp2: it has no admin.conf")
		r.wantFailure("w1", "No control-plane host could issue credentials")
	}
}

func TestAFailedUploadTakesItsTokenBack(t *testing.T) {
	r := newRole(t, "cp2")
	r.hosts["cp1"].Program.Refusal = errors.New("disk full")
	r.run()
	r.wantFailure("cp2", "cp1: cannot upload the certificates: disk full")
	r.wantCredentialsRevoked()
}

func TestAFailedControlPlaneStopsTheNextButNoWorker(t *testing.T) {
	for cause, spoil := range map[string]func(*role){
		"broken": func(r *role) {
			r.hosts["cp2"].Program.FailBefore[kubeadm.PhaseKubeletStart] = errors.New("broken")
		},
		"no route to host": func(r *role) { r.Lost["cp2"] = true },
	} {
		r := newRole(t, "cp2", "cp3", "w1")
		r.afterGrant = func() { spoil(r) }
		r.run()
		r.wantFailure("cp2", cause)
		r.wantFailure("cp3", "the control-plane host cp2 failed to join before it")
		r.wantCredentialsRevoked()
		if r.cluster.Nodes["w1"] == nil || r.cluster.Nodes["cp2"] != nil || r.cluster.Nodes["cp3"] != nil {
			t.Errorf("%s: the Nodes are %v", cause, r.cluster.Nodes)
		}
	}
}

func TestARunThatLosesTheHoldJoinsNoHostAndRevokesItsCredentials(t *testing.T) {
	r := newRole(t, "cp2", "w1")
	r.afterGrant = func() { _ = errors.Join(os.RemoveAll(r.HoldDir("cp1")), os.RemoveAll(r.HoldDir("cp2"))) }
	r.run()
	r.wantFailure("cp2", "no longer holds")
	r.wantFailure("w1", "no longer holds")
	r.wantCredentialsRevoked()
	if len(r.cluster.Nodes) > 0 {
		t.Errorf("the Nodes are %v", r.cluster.Nodes)
	}
}

func TestAControlPlaneThatFailedInAnEarlierBatchStopsTheNext(t *testing.T) {
	r := newRole(t, "cp2", "cp3")
	r.Inventory.Batch, r.Inventory.Play = []string{"cp3"}, []string{"cp3"}
	r.Variables["cp2"]["__private_runner_report"] = object{"failed": true, "job": "kubeadm_join"}
	r.run()
	r.wantFailure("cp3", "the control-plane host cp2 failed to join before it")
}

func TestCredentialsThatCannotBeRevokedAreLeftWithAWarning(t *testing.T) {
	r := newRole(t, "w1")
	r.afterGrant = func() { r.Lost["cp1"] = true }
	r.run()
	r.wantNoFailure()
	if got := strings.Join(r.warnings["cp1"], ""); !strings.Contains(got, "left to expire") {
		t.Errorf("got %q", got)
	}
}

func TestACheckFailsAsTheRunWould(t *testing.T) {
	for cause, spoil := range map[string]func(*role){
		"cannot name a Node":     func(r *role) { r.Variables["w1"]["kubeadm_join_node_name"] = "a_b" },
		"cannot run kubeadm":     func(r *role) { r.hosts["w1"].Program.Version = "" },
		"the token is malformed": func(r *role) { r.Variables["w1"]["kubeadm_join_token"] = "Bad!" },
		"is not a duration":      func(r *role) { r.Variables["w1"]["kubeadm_join_timeout"] = "soon" },
		"node_labels: ":          func(r *role) { r.Variables["w1"]["node_labels"] = object{"a": "b c"} },
		"node_taints: ":          func(r *role) { r.Variables["w1"]["node_taints"] = []string{"a=b"} },
	} {
		r := newRole(t, "w1")
		spoil(r)
		for _, r.Check = range []bool{true, false} {
			r.run()
			r.wantFailure("w1", cause)
			r.wantCredentialsRevoked()
		}
	}
}
