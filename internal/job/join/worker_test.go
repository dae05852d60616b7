package join

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/fake/servicetest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

func TestAWorkerJoinsAndSurvivesAReboot(t *testing.T) {
	f := newWorker(t)
	f.options.ReadyTimeout = time.Minute
	predicted, _ := f.check()
	report := f.converge(NotJoined)
	if diff := cmp.Diff(append(predicted.Actions, "annotate the Node with its CRI socket"), report.Actions); diff != "" {
		t.Error(diff)
	}
	if !f.host.Kubelet.Enabled || report.Node == nil || strings.Contains(fmt.Sprint(report), kubeadmtest.Token) {
		t.Errorf("the kubelet is %+v after %+v", f.host.Kubelet, report)
	}

	f.host.Kubelet.Enabled = false
	if f.converge(Joined); !f.host.Kubelet.Enabled {
		t.Error("a joined host's kubelet stays disabled")
	}
}

func TestAJoinedHostWhoseKubeletHasNoUnitOnlyWarns(t *testing.T) {
	f := newWorker(t)
	f.converge(NotJoined)
	f.options.Services = servicetest.Manager{}
	if report, err := Inspect(t.Context(), f.options); err != nil || len(report.Warnings) != 1 {
		t.Errorf("got %v, %v", report, err)
	}
}

func TestWhatStopsAJoinIsFoundWithoutCredentials(t *testing.T) {
	for cause, spoil := range map[string]func(*fixture){
		"cannot name a Node":           func(f *fixture) { f.options.Name = "a_b" },
		"cannot run kubeadm":           func(f *fixture) { f.host.Program.Version = "" },
		"refuses the join config":      func(f *fixture) { f.host.Program.Refusal = errors.New("unknown field") },
		"invalid phase name: x":        func(f *fixture) { f.options.SkipPhases = []string{"x"} },
		"cannot find the unit kubelet": func(f *fixture) { f.options.Services = servicetest.Manager{} },
		"needs an IP address":          func(f *fixture) { f.options.ControlPlane = true },
	} {
		t.Run(cause, func(t *testing.T) {
			f := newWorker(t)
			spoil(f)
			f.wantRefusal(cause)
			f.options.Token, f.options.Pins = "", nil
			if _, err := Predict(t.Context(), f.options); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("the prediction gave %v", err)
			}
		})
	}
}

func TestBadCredentialsFailQuicklyThoughAServerIsDown(t *testing.T) {
	for cause, spoil := range map[string]func(*Options){
		"no token was given":           func(o *Options) { o.Token = "" },
		"the token is malformed":       func(o *Options) { o.Token = "Bad" },
		"certificate key is malformed": func(o *Options) { o.CertificateKey = "Bad" },
		"which CA to trust":            func(o *Options) { o.Pins = nil },
		"is wrong or has expired":      func(o *Options) { o.Token = "nosuch.0123456789abcdef" },
		"secret half is wrong":         func(o *Options) { o.Token = "abcdef.fedcba9876543210" },
	} {
		t.Run(cause, func(t *testing.T) {
			f := newWorker(t)
			f.answer(map[string]int{kubeadmtest.Server: http.StatusServiceUnavailable})
			spoil(&f.options)
			elapsed := f.elapsed()
			if f.wantRefusal(cause); elapsed() > 2*signingGrace {
				t.Errorf("it waited %s", elapsed())
			}
		})
	}
}

// answer makes some servers answer every call with a status.
func (f *fixture) answer(codes map[string]int) {
	f.cluster.Intercept = func(server string) error {
		if codes[server] == 0 {
			return nil
		}
		return kubetest.Status(server, codes[server])
	}
}

func TestAServerThatIsJustStartingIsWaitedFor(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		f := newWorker(t)
		elapsed := f.elapsed()
		f.cluster.Intercept = func(server string) error {
			if elapsed() >= 30*time.Second {
				return nil
			} else if server == otherServer {
				return retry.Transientf("connection refused")
			}
			return kubetest.Status(server, code)
		}
		if _, err := Run(t.Context(), f.options); err != nil {
			t.Errorf("after %d: %v", code, err)
		}
	}
}

func TestALastingRefusalSaysWhatToDo(t *testing.T) {
	f := newWorker(t)
	f.answer(map[string]int{kubeadmtest.Server: http.StatusForbidden, otherServer: http.StatusForbidden})
	f.wantRefusal("use file discovery")

	f.answer(map[string]int{kubeadmtest.Server: http.StatusBadGateway})
	f.wantRefusal("its own endpoint " + kubeadmtest.Server + " is stale")

	f.answer(nil)
	f.options.Pins = []string{"sha256:0"}
	f.wantRefusal("is not pinned")
}

func TestFileDiscoveryWritesTheFileOrReadsIt(t *testing.T) {
	f := newWorker(t)
	info, err := kube.ParseKubeconfig([]byte(f.cluster.CA.Kubeconfig(kubeadmtest.Server, "", kubetest.Never())), "")
	f.must(err)
	f.options.DiscoveryFile, f.options.ClusterInfo = f.cluster.Dir+"/discovery.yaml", info
	f.converge(NotJoined)

	f.expireKubelet()
	f.options.ClusterInfo, f.options.Token = nil, "nosuch.0123456789abcdef"
	f.wantRefusal("is wrong or has expired")
}

func TestAnExpiredKubeletIsRepairedInWhateverOrderTheServersAnswer(t *testing.T) {
	for _, servers := range [][]string{{otherServer, kubeadmtest.Server}, {kubeadmtest.Server, otherServer}} {
		f := newWorker(t)
		f.converge(NotJoined)
		expired := f.expireKubelet()
		f.options.Servers = servers
		f.answer(map[string]int{otherServer: http.StatusServiceUnavailable})
		elapsed := f.elapsed()
		if f.converge(HalfJoined); f.asideOf(f.host.Layout.KubeletConf()) != expired || elapsed() != 0 {
			t.Errorf("%v: it waited %s, or lost the old kubelet.conf", servers, elapsed())
		}
	}
}

func TestAHostThatLooksBrokenIsLeftAloneWithoutEvidence(t *testing.T) {
	f := newWorker(t)
	f.converge(NotJoined)
	f.answer(map[string]int{kubeadmtest.Server: http.StatusUnauthorized, otherServer: http.StatusUnauthorized})
	f.wantRefusal("check the clocks")
	f.answer(map[string]int{kubeadmtest.Server: http.StatusBadGateway, otherServer: http.StatusBadGateway})
	f.wantRefusal("without which nothing is changed")
	f.answer(nil)

	f.expireKubelet()
	f.cluster.Register("n")
	if _, err := Run(t.Context(), f.options); err == nil || !f.host.Kubelet.Running {
		t.Errorf("the kubelet of a Ready Node: %v", err)
	}
	f.host.Write(f.host.Layout.KubeletConf(), "clusters: [{cluster: {server: x}}]")
	f.wantRefusal("cannot tell whether this host has joined")
}

func TestAHostOfAnotherClusterIsLeftAlone(t *testing.T) {
	stranger := kubetest.NewCA()
	joined := func(f *fixture) {
		f.host.Write(f.host.Layout.KubeletConf(), stranger.Kubeconfig(otherServer, "system:node:n", kubetest.Never()))
	}
	for name, spoil := range map[string]func(*fixture){
		"by the pins":   joined,
		"by the server": func(f *fixture) { joined(f); f.options.Pins = nil },
		"by its CA":     func(f *fixture) { f.host.Write(f.cluster.Dir+"/pki/ca.crt", stranger.CertPEM) },
	} {
		f := newWorker(t)
		spoil(f)
		if report := f.wantRefusal("belongs to another cluster"); report.State != OtherCluster {
			t.Errorf("%s: its state is %s", name, report.State)
		}
	}
}

func TestOnlyAFailureThatCanPassIsRetried(t *testing.T) {
	f := newWorker(t)
	f.options.Retries = 3
	f.host.Program.FailBefore[kubeadm.PhasePreflight] = &kubeadm.Failure{Phase: kubeadm.PhasePreflight, Cause: "in use"}
	if report, err := Run(t.Context(), f.options); len(report.Attempts) != 1 || exists(journalPath(f.host.Layout)) {
		t.Errorf("a failed check gave %v, %v", report.Attempts, err)
	}

	f.host.Program.FailBefore[kubeadm.PhaseKubeletStart] = retry.Transient(&kubeadm.Failure{Phase: "a", Cause: "slow"})
	f.host.Program.FailBefore[kubeadm.PhaseEtcdJoin] = &kubeadm.Failure{Phase: "b", Cause: "broken"}
	_, err := Run(t.Context(), f.options)
	const want = "the join failed in phase b: broken\nThe first of 2 attempts failed in phase a: slow"
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
	if report := f.converge(HalfJoined); report.Actions[0] != "restart the kubelet" {
		t.Errorf("the next run did %v", report.Actions)
	}
}

func TestAWorkerMovesToItsBalancerOnceThatServes(t *testing.T) {
	f := newWorker(t)
	f.options.KubeletServer = "https://localhost:6443"
	f.answer(map[string]int{f.options.KubeletServer: http.StatusBadGateway})
	if report := f.converge(NotJoined); len(report.Warnings) != 1 {
		t.Errorf("the warnings are %v", report.Warnings)
	}
	f.answer(nil)
	f.converge(Joined)
	if !strings.Contains(f.host.Read(f.host.Layout.KubeletConf()), "server: https://localhost:6443") {
		t.Error("the kubelet has not moved")
	}
}

func TestAHostKeepsItsFormerNameOnlyIfItHasUsedIt(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*fixture)
		want   string
	}{
		"blank":       {func(*fixture) {}, "hostname"},
		"joined":      {func(f *fixture) { f.converge(NotJoined) }, "n"},
		"half joined": {func(f *fixture) { f.interrupt(kubeadm.PhaseKubeletStart) }, "n"},
	} {
		f := newWorker(t)
		c.before(f)
		f.options.Name, f.options.FormerName = "hostname", "n"
		report, err := Run(t.Context(), f.options)
		if err != nil || report.NodeName != c.want || f.cluster.Nodes[c.want] == nil {
			t.Errorf("%s: it is %q, %v", name, report.NodeName, err)
		}
	}
}

func TestTheJournalOfTheFirstReleaseIsHonoured(t *testing.T) {
	const hashOfMade = "ea0890697a77af0a2e054cccec587c8a42feb5cf38e778c6c6e2a96bfb945c0b"
	f := newWorker(t)
	dir := f.host.Layout.KubernetesDir
	files := map[string]string{"made": "made", "edited": "mine", "empty": "", "whole": "x", "a.key": "k"}
	for name, content := range files {
		f.host.Write(dir+"/"+name, content)
	}
	f.host.Write(dir+"/.keelson-join", fmt.Sprintf(
		`{"expected":["%[1]s/empty","%[1]s/whole","%[1]s/a.key"],"made":{"%[1]s/edited":"%[2]s","%[1]s/made":"%[2]s"}}`,
		dir, hashOfMade))

	f.converge(HalfJoined)

	left := filter(func(name string) bool { return exists(dir + "/" + name) }, slices.Sorted(maps.Keys(files))...)
	if !slices.Equal(left, []string{"edited", "whole"}) || f.asideOf(dir+"/a.key") != "k" {
		t.Errorf("it left %v", left)
	}
}

func TestARunWithoutPrivilegesIsKnownForOne(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may read and write anything")
	}
	f := newWorker(t)
	f.must(os.Mkdir(f.host.Layout.KubernetesDir, 0o555))
	if _, err := f.check(); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("on a blank host: %v", err)
	}
	f = newWorker(t)
	f.converge(NotJoined)
	f.must(os.Chmod(f.host.Layout.KubeletConf(), 0))
	if _, err := f.check(); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("on a joined host: %v", err)
	}
}
