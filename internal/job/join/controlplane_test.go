package join

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kubeadm"
)

func (f *fixture) wantVoters(want ...string) {
	f.Helper()
	var names []string
	for _, member := range f.cluster.Etcd.Members() {
		if !member.IsLearner {
			names = append(names, member.Name)
		}
	}
	if !slices.Equal(names, want) {
		f.Errorf("the voters are %v, want %v", names, want)
	}
}

func TestAControlPlaneThatStopsAtAnyPhaseIsFinished(t *testing.T) {
	for _, release := range []string{"1.29", "1.35", "1.36"} {
		for _, phase := range kubeadmtest.Phases(release)[1:] {
			t.Run(release+" "+phase, func(t *testing.T) {
				f := newControlPlane(t)
				f.host.Program.Phases = kubeadmtest.Phases(release)
				f.interrupt(phase)
				f.converge(HalfJoined)
				f.wantVoters("first", "n")
			})
		}
	}
}

func TestARepairSkipsTheEtcdPhasesThatThisKubeadmHas(t *testing.T) {
	for release, want := range map[string]string{
		"1.29": "control-plane-join/etcd",
		"1.35": "control-plane-join/etcd,etcd-join",
		"1.36": "etcd-join",
	} {
		f := newControlPlane(t)
		f.host.Program.Phases = kubeadmtest.Phases(release)
		f.converge(NotJoined)
		f.host.Write(f.host.Layout.Manifest("etcd"), "edited")
		f.expireKubelet()

		f.converge(HalfJoined)

		got := strings.Join(f.host.Program.Joins[1].SkipPhases, ",")
		if got != "control-plane-prepare,check-etcd,"+want || f.host.Read(f.host.Layout.Manifest("etcd")) != "edited" {
			t.Errorf("%s skipped %s", release, got)
		}
	}
}

func TestARepairThatKubeadmCannotDoIsRefusedBeforeTheKubeletIsStopped(t *testing.T) {
	f := newControlPlane(t)
	f.converge(NotJoined)
	f.expireKubelet()
	isEtcdPhase := func(phase string) bool { return phase == kubeadm.PhaseEtcdJoin }
	f.host.Program.Phases = slices.DeleteFunc(kubeadmtest.Phases("1.36"), isEtcdPhase)
	f.wantRefusal("this host's kubeadm has no phase")
}

func TestAResumedControlPlaneMustGetItsPodsReady(t *testing.T) {
	f := newControlPlane(t)
	f.interrupt(kubeadm.PhaseWaitControlPlane)
	f.cluster.BrokenPods = []string{"kube-scheduler"}
	report, err := Run(t.Context(), f.options)
	if err == nil || report.Attempts[0].Phase != kubeadm.PhaseWaitControlPlane || !exists(journalPath(f.host.Layout)) {
		t.Errorf("got %v, %v", report.Attempts, err)
	}
}

func TestALearnerThatHasItsManifestIsPromoted(t *testing.T) {
	f := newControlPlane(t)
	f.interrupt(kubeadm.PhaseEtcdJoin)
	f.cluster.Etcd.Add(etcd.Member{Name: "n", PeerURLs: []string{"https://" + address + ":2380"}, IsLearner: true})
	f.host.Write(f.host.Layout.Manifest("etcd"), "")
	f.host.Write(f.cluster.Dir+"/etcd/member/wal", "")
	f.converge(HalfJoined)
	f.wantVoters("first", "n")
}

func TestAStaleMemberIsRemovedOnRequestUnlessTheQuorumIsLostMeanwhile(t *testing.T) {
	f := newControlPlane(t)
	second := f.cluster.AddMember("second", "198.51.100.2")
	f.cluster.Etcd.Stop(f.cluster.AddMember("n", address))
	f.wantRefusal("set remove_stale_etcd_member")

	f.options.RemoveStaleMember = true
	surveys := 0
	f.cluster.BeforeSurvey = func() {
		if surveys++; surveys == 2 { // after the plan, and before the removal
			f.cluster.Etcd.Stop(second)
		}
	}
	if _, err := Run(t.Context(), f.options); err == nil || !strings.Contains(err.Error(), "was not removed") {
		t.Errorf("got %v", err)
	}

	f.cluster.Etcd.Restart(second)
	f.converge(NotJoined)
	f.wantVoters("first", "second", "n")
}

func TestNoMemberJoinsAnEtcdWhoseDataDiffersOrThatHasAnAlarm(t *testing.T) {
	f := newControlPlane(t)
	second := f.cluster.AddMember("second", "198.51.100.2")
	f.cluster.Etcd.Hold(second, etcdtest.Content{Hash: 7})
	f.wantRefusal("hold different data")
	f.cluster.Etcd.Raise(second, etcd.NoSpace)
	f.wantRefusal("the alarm NOSPACE")
}

func TestSharedFilesAreNeverOverwrittenOrGuessedAt(t *testing.T) {
	for cause, spoil := range map[string]func(*fixture){
		"differs from the cluster's": func(f *fixture) { f.host.Write(f.cluster.Dir+"/pki/ca.key", "mine") },
		"does not open the Secret":   func(f *fixture) { f.options.CertificateKey = strings.Repeat("00", 32) },
		"kubeadm-certs is missing":   func(f *fixture) { delete(f.cluster.Secrets, kubeadm.CertsSecret) },
		"place them first":           func(f *fixture) { f.options.ExternalCA = true },
	} {
		t.Run(cause, func(t *testing.T) {
			f := newControlPlane(t)
			spoil(f)
			f.wantRefusal(cause)
		})
	}
}

func TestARetiredHostsEtcdPairBecomesALinkToThisHostsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		notAfter time.Time // of the host's own pair
		link     string
		warnings int
	}{
		"it has a pair":        {kubetest.Never(), "node-inventory-key.pem", 0},
		"its pair has expired": {time.Unix(1, 0), "", 1},
	} {
		f := newControlPlane(t)
		dir := f.cluster.Dir
		f.cluster.SetEtcd(fmt.Sprintf(
			"{external: {caFile: %[1]s/ca.pem, certFile: %[1]s/node-retired.pem, keyFile: %[1]s/node-retired-key.pem}}", dir))
		f.upload()
		own := f.cluster.EtcdCA.Issue("own", c.notAfter)
		f.host.Write(dir+"/node-inventory.pem", own.CertPEM)
		f.host.Write(dir+"/node-inventory-key.pem", own.KeyPEM)
		f.options.InventoryName = "inventory"

		report := f.converge(NotJoined)

		link, _ := os.Readlink(dir + "/node-retired-key.pem")
		keptOwn := f.host.Read(dir+"/node-inventory-key.pem") == own.KeyPEM
		if link != c.link || len(report.Warnings) != c.warnings || !keptOwn {
			t.Errorf("%s: it leads to %q, with the warnings %v", name, link, report.Warnings)
		}
	}
}
