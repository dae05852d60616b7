package clusterstatus

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
	"keelson/internal/fake/certstest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/job/status"
	"keelson/internal/system/kube"
)

type object = operationtest.Object

// newPlay has one fake host, and a worker that cannot be reached.
func newPlay(t *testing.T) (*operationtest.Play, *certstest.Host) {
	inventory := operation.Inventory{Etcd: []string{"cp1"}, ControlPlane: []string{"cp1"}, Cluster: []string{"cp1", "W1"}}
	play, host := operationtest.NewPlay(t, inventory), certstest.New(t, false)
	play.Endpoints["cp1"] = object{"variables": object{"ip": certstest.Address}}
	play.Variables["all"]["cluster_status_etcd_cert_dir"] = t.TempDir()
	play.Lost["W1"] = true
	host.API.Register("cp1").Metadata.Labels[kube.ControlPlaneRole] = ""
	play.Inventory.Node = []string{"cp1", "W1"}
	host.API.Register("w1")
	return play, host
}

func run(play *operationtest.Play, host *certstest.Host, warn bool) operationtest.Ended {
	inspect := inspectOn(func() status.Machine {
		return status.Machine{ControlPlaneHost: host.ControlPlaneHost, KubeletPort: host.Port}
	})
	return play.RunJob(comparison{inspect, warn}.job("main"), inspect.Operation)
}

func TestFindingsFailTheRoleOrAreWarnings(t *testing.T) {
	play, host := newPlay(t)
	host.Issue("admin.conf", 72*time.Hour)
	play.Variables["all"]["cluster_status_json_file"] = "~/status.json"
	failing, warning := run(play, host, false), run(play, host, true)

	if len(warning.Warnings) != 2 || warning.Failure != "" {
		t.Errorf("the warnings are %q, and the failure %q", warning.Warnings, warning.Failure)
	}
	if !strings.Contains(failing.Failure, strings.Join(warning.Warnings, "\n")) {
		t.Errorf("the failure lacks the findings: %s", failing.Failure)
	}
	var written status.Report
	err := json.Unmarshal([]byte(failing.Outcome.File.Content), &written)
	if err != nil || written.Certificates["cp1"] == nil {
		t.Errorf("the JSON is %s: %v", failing.Outcome.File, err)
	}
	if mail := play.Mail(); strings.Contains(mail, "PRIVATE") || strings.Contains(mail, "LS0tLS1CRUdJTi") {
		t.Errorf("a key is in the mail: %s", mail)
	}
}

func TestARelativePathForTheReportIsRefused(t *testing.T) {
	play, host := newPlay(t)
	play.Variables["all"]["cluster_status_json_file"] = "rel.json"
	ended := run(play, host, true)
	if !strings.Contains(ended.Failure, `json_file is "rel.json": give an absolute path`) || ended.Outcome.File != nil {
		t.Errorf("the failure is %q, and the file %v", ended.Failure, ended.Outcome.File)
	}
}

func TestAnUnfinishedRestoreIsTheFirstFindingAndHasTheOnlyCommand(t *testing.T) {
	play, host := newPlay(t)
	store, finish := hold.In(play.HoldDir("cp1")), "ansible-playbook keelson.kube.etcd_restore -e a=b"
	claim := hold.Claim{Holder: hold.Holder{Run: "other"}, Job: "keelson.kube.etcd_restore"}
	marks := hold.Marks{"etcd_restore": {Serial: 1, Unfinished: true, Command: finish}}
	if err := errors.Join(store.Take(claim), store.WriteMarks(marks)); err != nil {
		t.Fatal(err)
	}
	const lookAgain = "ansible-playbook keelson.kube.cluster_status"
	for _, want := range [][2]string{{"etcd_restore is running", lookAgain}, {"etcd_restore is unfinished", finish}} {
		found := operationtest.Statistic[status.Report](t, run(play, host, false)).Findings
		if len(found) != 2 || !strings.Contains(found[0].Problem, want[0]) || found[0].Command != want[1] ||
			!strings.Contains(found[1].Advice, "until keelson.kube.etcd_restore has finished") {
			t.Errorf("got %q", found)
		}
		_ = store.Release("other")
	}
}

func TestTheHostsThatKnowTheClusterAreAskedUnderLimitAndSoAreThoseThatFailedEarlier(t *testing.T) {
	play := operationtest.NewPlay(t, operation.Inventory{
		Etcd: []string{"e1"}, ControlPlane: []string{"cp1"}, Cluster: []string{"cp1", "w1", "w2", "w3"},
		Batch: []string{"w1"},
	})
	play.Rest.Wanted, play.Lost = []string{"w1", "w2"}, map[string]bool{"e1": true, "cp1": true, "w1": true, "w2": true}
	asked := run(play, certstest.New(t, false), false).Steps
	if diff := cmp.Diff([]string{"inspect w1", "inspect cp1", "inspect e1", "inspect w2"}, asked); diff != "" {
		t.Error(diff)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, variable := range []string{"cluster_status_warn_days", "cluster_status_warn_quota_percent"} {
		play, host := newPlay(t)
		play.Variables["all"][variable] = -1
		if failure := run(play, host, false).Failure; !strings.Contains(failure, variable) {
			t.Errorf("%s: the failure is %q", variable, failure)
		}
	}
}

func TestTwoNamesOfOneMachineAreRefused(t *testing.T) {
	play, host := newPlay(t)
	play.Lost["W1"] = false
	if failure := run(play, host, false).Failure; !strings.Contains(failure, "are one machine") {
		t.Errorf("the failure is %q", failure)
	}
}
