package clusterstatus

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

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

func run(play *operationtest.Play, host *certstest.Host, warn bool) operationtest.Result {
	if prepared := play.Run(prepare, "cp1", nil); prepared.Failure() != "" {
		return prepared
	}
	inspect := inspectOn(func() status.Machine {
		return status.Machine{ControlPlaneHost: host.ControlPlaneHost, KubeletPort: host.Port}
	})
	for _, name := range play.Inventory.Batch {
		play.Run(inspect, name, nil)
	}
	return play.Run(report, "cp1", object{"warn": warn})
}

func TestFindingsFailTheRoleOrAreWarnings(t *testing.T) {
	play, host := newPlay(t)
	host.Issue("admin.conf", 72*time.Hour)
	play.Variables["all"]["cluster_status_json_file"] = "status.json"
	failing, warning := run(play, host, false), run(play, host, true)

	isSummary := func(line string) bool { return !strings.Contains(line, ": ") }
	findings := slices.DeleteFunc(failing.Strings("lines"), isSummary)
	if diff := cmp.Diff(findings, warning.Strings("warnings")); diff != "" || len(findings) != 2 {
		t.Errorf("the findings are %q, and the warnings differ by %s", findings, diff)
	}
	if failing["alarm"] == "" || warning["alarm"] != "" {
		t.Errorf("the alarms are %q and %q", failing["alarm"], warning["alarm"])
	}
	var written status.Report
	err := json.Unmarshal([]byte(failing["json"].(string)), &written)
	if err != nil || written.Certificates["cp1"] == nil {
		t.Errorf("the JSON is %s: %v", failing["json"], err)
	}
	if mail := play.Mail(); strings.Contains(mail, "PRIVATE") || strings.Contains(mail, "LS0tLS1CRUdJTi") {
		t.Errorf("a key is in the mail: %s", mail)
	}
}

func TestTheHostsThatKnowTheClusterAreAskedUnderLimitAndSoAreThoseThatFailedEarlier(t *testing.T) {
	play := operationtest.NewPlay(t, operation.Inventory{
		Etcd: []string{"e1"}, ControlPlane: []string{"cp1"}, Cluster: []string{"cp1", "w1", "w2", "w3"},
		Batch: []string{"w1"},
	})
	outside := play.Run(prepare, "w1", object{"wanted": []string{"w1", "w2"}}).Strings("outside")
	if diff := cmp.Diff([]string{"cp1", "e1", "w2"}, outside); diff != "" {
		t.Error(diff)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, variable := range []string{"cluster_status_warn_days", "cluster_status_warn_quota_percent"} {
		play, host := newPlay(t)
		play.Variables["all"][variable] = -1
		if failure := run(play, host, false).Failure(); !strings.Contains(failure, variable) {
			t.Errorf("%s: the failure is %q", variable, failure)
		}
	}
}

func TestTwoNamesOfOneMachineAreRefused(t *testing.T) {
	play, host := newPlay(t)
	play.Lost["W1"] = false
	if failure := run(play, host, false).Failure(); !strings.Contains(failure, "are one machine") {
		t.Errorf("the failure is %q", failure)
	}
}
