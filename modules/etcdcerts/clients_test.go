package etcdcerts

import (
	"crypto/tls"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// listClients gives the client prometheus the host mon, which is in no play.
func (r *role) listClients(more ...any) {
	r.Rest.All = append(slices.Clone(r.Inventory.Play), "mon")
	r.Variables["mon"] = object{
		"etcd_certs_dir": r.path("mon/ssl"), "etcd_certs_apiserver_manifest": r.path("mon/manifest"),
	}
	r.Variables["all"]["etcd_certs_clients"] = append([]any{object{"name": "prometheus", "host": "mon"}}, more...)
}

func (r *role) filesOn(host, pattern string) (names []string) {
	paths, _ := filepath.Glob(r.path(host, "ssl", pattern))
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func (r *role) pairOn(t *testing.T, host, pair string) tls.Certificate {
	t.Helper()
	loaded, err := tls.LoadX509KeyPair(r.path(host, "ssl", pair+".pem"), r.path(host, "ssl", pair+"-key.pem"))
	expect(t, nil, err)
	return loaded
}

func TestAClientsHostGetsItsPairAloneAndAListedPairIsNeverPruned(t *testing.T) {
	r := newRole(t)
	r.listClients("backup", object{"name": "agent", "host": "w2"})
	r.Variables["all"]["etcd_certs_prune"] = true
	expect(t, []string(nil), r.converge().failures)
	expect(t, []string{"ca.pem", "client-prometheus-key.pem", "client-prometheus.pem"}, r.filesOn("mon", "*.pem"))
	expect(t, []string{"ca.pem", "client-agent-key.pem", "client-agent.pem"}, r.filesOn("w2", "*.pem"))
	expect(t, []int{6, 0}, []int{len(r.filesOn("e3", "client-*")), len(r.filesOn("w1", "client-*"))})
	expect(t, "etcd-client-prometheus", r.pairOn(t, "mon", "client-prometheus").Leaf.Subject.CommonName)
	again := r.converge()
	expect(t, [][]string{nil, nil}, [][]string{again.changed, again.warnings})

	r.listClients()
	r.converge()
	expect(t, []string{"client-prometheus-key.pem", "client-prometheus.pem"}, r.filesOn("e3", "client-*"))
}

func TestAListedPairStaysOnAHostThatTheListNoLongerGivesIt(t *testing.T) {
	r := newRole(t)
	r.listClients(object{"name": "copied", "host": "mon"}, object{"name": "gone", "host": "mon"})
	r.converge()
	r.listClients("copied")
	advice := "etcd_certs_clients of e1: set etcd_certs_prune to remove client-gone-key.pem, client-gone.pem, from e1"
	expect(t, true, strings.Contains(fmt.Sprint(r.converge().warnings), advice))
	r.Variables["all"]["etcd_certs_prune"] = true
	r.converge()
	expect(t, []string{"client-copied-key.pem", "client-prometheus-key.pem"}, r.filesOn("mon", "*-key.pem"))
}

func TestAClientsPairIsRenewedAndForcedOnItsHost(t *testing.T) {
	for _, setting := range []object{{"etcd_certs_renew_days": 60}, {"etcd_certs_force": true}} {
		r := newRole(t)
		r.listClients()
		r.Variables["all"]["etcd_certs_days"] = 45
		r.converge()
		before := r.pairOn(t, "mon", "client-prometheus").Leaf
		r.Variables["all"]["etcd_certs_days"] = 400
		maps.Copy(r.Variables["all"], setting)
		r.converge()
		expect(t, true, r.pairOn(t, "mon", "client-prometheus").Leaf.NotAfter.After(before.NotAfter))
	}
}

func TestAPairThatWasMadeByHandKeepsItsCommonName(t *testing.T) {
	r := newRole(t)
	r.listClients("old")
	r.converge()
	for _, end := range []string{".pem", "-key.pem"} {
		expect(t, nil, os.Rename(r.path("e1/ssl/client-old"+end), r.path("e1/ssl/client-new"+end)))
	}
	r.listClients("new")
	r.Variables["all"]["etcd_certs_force"] = true
	r.converge()
	expect(t, "etcd-client-old", r.pairOn(t, "e2", "client-new").Leaf.Subject.CommonName)
}

func TestAClientsHostKeepsItsOtherPairsAndIsInTheSummary(t *testing.T) {
	r := newRole(t)
	r.converge()
	expect(t, nil, os.CopyFS(r.path("mon/ssl"), os.DirFS(r.path("w1/ssl"))))
	r.listClients()
	r.Variables["all"]["etcd_certs_prune"] = true
	summary := strings.Join(r.converge().summary, "\n")
	expect(t, []bool{true, false}, []bool{strings.Contains(summary, "mon"), strings.Contains(summary, "kubeadm_join")})
	expect(t, []string{"node-w1-key.pem", "node-w1.pem"}, r.filesOn("mon", "node-*"))
}

func TestAClientsHostThatServesAnotherClusterFailsTheRunAfterTheRest(t *testing.T) {
	r, other := newRole(t), newRole(t)
	r.converge()
	other.converge()
	expect(t, nil, os.CopyFS(r.path("mon/ssl"), os.DirFS(other.path("w1/ssl"))))
	r.listClients()
	expect(t, true, strings.Contains(fmt.Sprint(r.converge().failures), "mon: this host's certificate directory seems"))
	expect(t, []int{2, 0}, []int{len(r.filesOn("e1", "client-*")), len(r.filesOn("mon", "client-*"))})
}

func TestAClientsHostThatIsDownDoesNotHoldUpTheFirstCA(t *testing.T) {
	r := newRole(t)
	r.listClients()
	expect(t, nil, os.WriteFile(r.path("mon"), nil, 0o600)) // so its directory cannot be read
	r.converge()
	expect(t, 2, len(r.filesOn("e1", "client-*")))
}

func TestAMistakeInTheClientsChangesNothing(t *testing.T) {
	for words, listed := range map[string]any{
		`"../x" cannot name a client`: "../x", `"a-key" cannot name`: "a-key", "prometheus is listed twice": "prometheus",
		`host "mno", which the inventory lacks`: object{"name": "a", "host": "mno"},
		"unknown key hots":                      object{"name": "a", "hots": "mon"},
	} {
		r := newRole(t)
		r.listClients(listed)
		failures := fmt.Sprint(r.converge().failures)
		expect(t, []any{failures, true, 0}, []any{failures, strings.Contains(failures, words), len(r.files())})
	}
}

func TestARotationReachesAClientsHostAndNamesAClientWithNone(t *testing.T) {
	r, _ := liveRole(t)
	r.listClients("backup")
	r.converge()
	expect(t, nil, os.WriteFile(r.path("mon/manifest"), []byte("another cluster's"), 0o600))
	r.Check = true
	expect(t, []string(nil), r.rotate().failures)
	r.Check, r.Variables["mon"]["etcd_certs_client_restart_command"] = false, "printf 'mon ' >>"+r.path("log")
	ran := r.rotate()
	expect(t, []any{[]string(nil), 3}, []any{ran.failures, strings.Count(r.log(), "mon")})
	expect(t, true, strings.Contains(fmt.Sprint(ran.warnings), "The client backup has no host"))
	ca := r.pairOn(t, "e1", "ca").Leaf
	expect(t, nil, r.pairOn(t, "mon", "client-prometheus").Leaf.CheckSignatureFrom(ca))
	expect(t, nil, r.pairOn(t, "e2", "client-backup").Leaf.CheckSignatureFrom(ca))
}

func TestTheRoleGetsAListToLoopOverAlsoWhenNoHostIsOutside(t *testing.T) {
	expect(t, []any{}, newRole(t).Run(prepare, "e1", nil)["outside"])
}
