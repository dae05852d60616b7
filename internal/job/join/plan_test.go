package join

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/stacked"
)

var (
	machine      = kubeadm.Machine{Layout: kubeadm.Layout{KubernetesDir: "/k", KubeletDir: "/l"}}
	worker       = Options{Node: kubeadm.Node{Name: "n"}, Machine: machine}
	controlPlane = Options{Node: kubeadm.Node{Name: "n", ControlPlane: true, BindPort: 1}, Machine: machine}
	prepared     = slices.Concat(machine.Layout.ControlPlaneManifests(), machine.Layout.ControlPlaneKubeconfigs())
)

// hostWith returns a host that has the things named.
func hostWith(things string) *host {
	has := func(thing string) bool { return slices.Contains(strings.Fields(things), thing) }
	h := &host{
		hasJournal:         has("journal"),
		hasKubeletSettings: has("settings"),
		hasManifests:       has("manifests"),
		hasBootstrapConf:   has("bootstrap.conf"),
	}
	if has("kubelet.conf") {
		h.kubeletConf = &kube.Kubeconfig{}
	}
	if has("certificate") {
		h.identity = &tls.Certificate{}
	}
	if has("its-name") {
		h.name = "n"
	} else if has("another-name") {
		h.name = "m"
	}
	if has("node") {
		h.node = &kube.Node{}
	} else if has("marked-node") {
		h.node = &kube.Node{Metadata: kube.Metadata{Labels: map[string]string{kube.ControlPlaneRole: ""}}}
	}
	return h
}

func TestClassify(t *testing.T) {
	const refused = ""
	for name, c := range map[string]struct {
		host    string
		options Options
		want    State
	}{
		"blank":                         {"", worker, NotJoined},
		"a kubelet's settings alone":    {"settings", worker, NotJoined},
		"an external CA's files":        {"certificate marked-node", controlPlane, NotJoined},
		"manifests alone":               {"manifests", controlPlane, HalfJoined},
		"kubelet.conf, no certificate":  {"kubelet.conf settings", worker, HalfJoined},
		"no Node":                       {"certificate settings", worker, HalfJoined},
		"no mark":                       {"certificate settings manifests node", controlPlane, HalfJoined},
		"an adopted Node's old mark":    {"certificate settings marked-node journal", controlPlane, HalfJoined},
		"a forced rejoin's leftover":    {"certificate settings node bootstrap.conf", worker, Joined},
		"a control plane":               {"certificate settings marked-node", controlPlane, Joined},
		"a worker, to be promoted":      {"certificate settings node", controlPlane, refused},
		"a worker with an old journal":  {"certificate settings node journal", controlPlane, refused},
		"an expired worker, promoted":   {"its-name settings", controlPlane, refused},
		"half a control plane, demoted": {"settings manifests journal", worker, refused},
		"another name":                  {"certificate another-name settings", worker, refused},
		"another name, expired":         {"another-name settings", worker, refused},
	} {
		if got, _, err := classify(hostWith(c.host), &c.options); got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecide(t *testing.T) {
	const (
		in           = "certificate settings"
		afresh       = "join --ignore-preflight-errors=DirAvailable--k-manifests"
		markOnly     = "join phase control-plane-join mark-control-plane"
		addMember    = "join --skip-phases=control-plane-prepare,check-etcd,preflight,kubelet-start"
		etcdManifest = "/k/manifests/etcd.yaml"
	)
	learner := &etcd.Member{IsLearner: true}
	withLearner := situation{etcdDataDir: "/d", etcd: stacked.Plan{Own: learner}}
	for name, c := range map[string]struct {
		host      string
		situation situation
		options   Options
		files     []string
		want      plan
		kubeadm   string
	}{
		"a new worker": {options: worker, kubeadm: afresh},
		"a worker whose kubelet is in": {
			host: in, situation: situation{leftovers: []string{"/ca.crt"}}, options: worker, want: plan{Resumes: true},
		},
		"a kubelet with no certificate": {
			situation: situation{state: HalfJoined, leftovers: []string{"/ca.crt"}},
			options:   worker, files: []string{"/k/kubelet.conf"},
			want:    plan{StopKubelet: true, MoveAside: []string{"/k/kubelet.conf"}, Remove: []string{"/ca.crt"}},
			kubeadm: afresh + ",FileAvailable--k-kubelet.conf",
		},
		"an external etcd's data": {options: controlPlane, files: []string{"/var/lib/etcd/member"}, kubeadm: afresh},
		"an earlier membership's data": {
			situation: situation{etcdDataDir: "/d", etcd: stacked.Plan{MoveAside: true}},
			options:   controlPlane, files: []string{"/d/member", etcdManifest},
			want:    plan{StopKubelet: true, MoveAside: []string{etcdManifest, "/d/member"}},
			kubeadm: afresh + ",FileAvailable--k-manifests-etcd.yaml,DirAvailable--d",
		},
		"a member that the quorum may rest on": {
			situation: situation{etcdDataDir: "/d", leftovers: []string{"/p.key"}, etcd: stacked.Plan{Own: &etcd.Member{}}},
			options:   controlPlane,
			kubeadm: "join --skip-phases=check-etcd " +
				"--ignore-preflight-errors=DirAvailable--k-manifests,DirAvailable--d,Port-2379,Port-2380",
		},
		"a key that may be the operator's": {
			situation: situation{loneKeys: []string{"/a.key"}}, options: controlPlane,
			want: plan{MoveAside: []string{"/a.key"}}, kubeadm: afresh,
		},
		"a kubelet's earlier settings": {
			host: "settings", options: worker, files: []string{"/l/config.yaml"},
			want: plan{BackUp: []string{"/l/config.yaml"}}, kubeadm: afresh,
		},
		"manifests with no admin.conf": {
			host: in, situation: situation{leftovers: prepared[1:2]}, options: controlPlane, files: prepared[:3],
			want:    plan{Resumes: true, BackUp: []string{prepared[0], prepared[2]}},
			kubeadm: "join --skip-phases=preflight,kubelet-start",
		},
		"a voting member's manifest": {
			host: in, situation: situation{etcdDataDir: "/d", etcd: stacked.Plan{Own: &etcd.Member{Name: "n"}}},
			options: controlPlane, files: []string{etcdManifest}, want: plan{Resumes: true},
			kubeadm: "join --skip-phases=check-etcd,control-plane-join/etcd,etcd-join,preflight,kubelet-start",
		},
		"only the mark is missing": {
			host: in, options: controlPlane, files: prepared, want: plan{Resumes: true}, kubeadm: markOnly,
		},
		"a learner with its manifest": {
			host: in, situation: withLearner, options: controlPlane, files: append([]string{etcdManifest}, prepared...),
			want: plan{Resumes: true, Promote: learner}, kubeadm: markOnly,
		},
		"a learner that this join added and never started": {
			host: in + " journal", situation: withLearner, options: controlPlane, files: prepared,
			want: plan{Resumes: true, RemoveMember: learner}, kubeadm: addMember,
		},
		"a learner that someone else added": {
			host: in, situation: withLearner, options: controlPlane, files: prepared,
			want: plan{Resumes: true}, kubeadm: addMember,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.situation.host = hostWith(c.host)
			c.situation.exists = func(path string) bool { return slices.Contains(c.files, path) }
			got, err := decide(c.situation, &c.options)
			var command string
			if got.Kubeadm != nil {
				command = strings.TrimSuffix(strings.Join(got.Kubeadm.Args(""), " "), " --config=")
				got.Kubeadm = nil
			}
			if diff := cmp.Diff(c.want, got) + cmp.Diff(c.kubeadm, command); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}
