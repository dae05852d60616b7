package join

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/stacked"
)

var (
	layout   = Layout{Kubernetes: "/k", Kubelet: "/l"}
	worker   = Options{Node: kubeadm.Node{Name: "n"}, Layout: layout}
	control  = Options{Node: kubeadm.Node{Name: "n", ControlPlane: true, BindPort: 1}, Layout: layout}
	identity = &tls.Certificate{}
	prepared = slices.Concat(layout.controlPlaneManifests(), layout.controlPlaneKubeconfigs())
)

func TestClassify(t *testing.T) {
	marked := &api.Node{Metadata: api.Metadata{Labels: map[string]string{api.ControlPlaneLabel: ""}}}
	for name, c := range map[string]struct {
		host    host
		options Options
		want    State // none for an error
	}{
		"blank":                         {host{}, worker, NotJoined},
		"a kubelet's settings alone":    {host{configured: true}, worker, NotJoined},
		"an external CA's files":        {host{identity: identity, node: marked}, control, NotJoined},
		"manifests alone":               {host{hasManifests: true}, control, HalfJoined},
		"kubelet.conf, no certificate":  {host{kubelet: &api.Kubeconfig{}, configured: true}, worker, HalfJoined},
		"no Node":                       {host{identity: identity, configured: true}, worker, HalfJoined},
		"no mark":                       {host{identity: identity, configured: true, hasManifests: true, node: &api.Node{}}, control, HalfJoined},
		"an adopted Node's old mark":    {host{identity: identity, configured: true, node: marked, unfinished: true}, control, HalfJoined},
		"a forced rejoin's leftover":    {host{identity: identity, configured: true, node: &api.Node{}, hasBootstrap: true}, worker, Joined},
		"a control plane":               {host{identity: identity, configured: true, node: marked}, control, Joined},
		"a worker, to be promoted":      {host{identity: identity, configured: true, node: &api.Node{}}, control, ""},
		"a worker with an old journal":  {host{identity: identity, configured: true, node: &api.Node{}, unfinished: true}, control, ""},
		"an expired worker, promoted":   {host{name: "n", configured: true}, control, ""},
		"half a control plane, demoted": {host{configured: true, hasManifests: true, unfinished: true}, worker, ""},
		"another name":                  {host{identity: identity, name: "m", configured: true}, worker, ""},
		"another name, expired":         {host{name: "m", configured: true}, worker, ""},
	} {
		if got, _, err := classify(&c.host, &c.options); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecide(t *testing.T) {
	in, learner := &host{identity: identity, configured: true}, &stacked.Member{IsLearner: true}
	const ignore = "join --ignore-preflight-errors=DirAvailable--k-manifests"
	for name, c := range map[string]struct {
		situation situation
		options   Options
		files     []string
		want      plan
		kubeadm   string
	}{
		"a new worker": {situation: situation{host: &host{}, state: NotJoined}, options: worker, kubeadm: ignore},
		"all checks ignored": {
			situation: situation{host: &host{}}, options: Options{Layout: layout, IgnorePreflight: []string{"Swap", "ALL"}},
			kubeadm: "join --ignore-preflight-errors=all",
		},
		"a worker whose kubelet is in": {situation: situation{host: in, leftovers: []string{"/ca.crt"}}, options: worker, want: plan{RestartKubelet: true}},
		"a kubelet with no certificate": {
			situation: situation{host: &host{}, state: HalfJoined, leftovers: []string{"/ca.crt"}}, options: worker, files: []string{"/k/kubelet.conf"},
			want:    plan{StopKubelet: true, MoveAside: []string{"/k/kubelet.conf"}, Remove: []string{"/ca.crt"}},
			kubeadm: ignore + ",FileAvailable--k-kubelet.conf",
		},
		"an external etcd's data": {situation: situation{host: &host{}}, options: control, files: []string{"/var/lib/etcd/member"}, kubeadm: ignore},
		"an earlier membership's data": {
			situation: situation{host: &host{}, dataDir: "/d", etcd: stacked.Plan{MoveAside: true}}, options: control, files: []string{"/d/member", "/k/manifests/etcd.yaml"},
			want:    plan{StopKubelet: true, MoveAside: []string{"/k/manifests/etcd.yaml", "/d/member"}},
			kubeadm: ignore + ",FileAvailable--k-manifests-etcd.yaml,DirAvailable--d",
		},
		"a member that the quorum may rest on": {
			situation: situation{host: &host{}, dataDir: "/d", leftovers: []string{"/peer.key"}, etcd: stacked.Plan{Own: &stacked.Member{}}}, options: control,
			kubeadm: "join --skip-phases=check-etcd --ignore-preflight-errors=DirAvailable--k-manifests,DirAvailable--d,Port-2379,Port-2380",
		},
		"a key that may be the operator's": {
			situation: situation{host: &host{}, loneKeys: []string{"/a.key"}}, options: control, want: plan{MoveAside: []string{"/a.key"}}, kubeadm: ignore,
		},
		"a kubelet's earlier settings": {
			situation: situation{host: &host{configured: true}}, options: worker, files: []string{"/l/config.yaml"},
			want: plan{BackUp: []string{"/l/config.yaml"}}, kubeadm: ignore,
		},
		"manifests with no admin.conf": {
			situation: situation{host: in, leftovers: prepared[1:2]}, options: control, files: prepared[:3],
			want: plan{RestartKubelet: true, BackUp: []string{prepared[0], prepared[2]}}, kubeadm: "join --skip-phases=preflight,kubelet-start",
		},
		"a voting member's manifest": {
			situation: situation{host: in, minor: 31, dataDir: "/d", etcd: stacked.Plan{Own: &stacked.Member{Name: "n"}}}, options: control, files: []string{"/k/manifests/etcd.yaml"},
			want: plan{RestartKubelet: true}, kubeadm: "join --skip-phases=check-etcd,control-plane-join/etcd,etcd-join,preflight,kubelet-start",
		},
		"only the mark is missing": {
			situation: situation{host: in}, options: control, files: prepared,
			want: plan{RestartKubelet: true}, kubeadm: "join phase control-plane-join mark-control-plane",
		},
		"a learner with its manifest": {
			situation: situation{host: in, dataDir: "/d", etcd: stacked.Plan{Own: learner}}, options: control, files: append([]string{"/k/manifests/etcd.yaml"}, prepared...),
			want: plan{RestartKubelet: true, Promote: learner}, kubeadm: "join phase control-plane-join mark-control-plane",
		},
		"a learner that this join added and never started": {
			situation: situation{host: &host{identity: identity, configured: true, unfinished: true}, dataDir: "/d", etcd: stacked.Plan{Own: learner}}, options: control, files: prepared,
			want: plan{RestartKubelet: true, RemoveMember: learner}, kubeadm: "join --skip-phases=control-plane-prepare,check-etcd,preflight,kubelet-start",
		},
		"a learner that someone else added": {
			situation: situation{host: in, dataDir: "/d", etcd: stacked.Plan{Own: learner}}, options: control, files: prepared,
			want: plan{RestartKubelet: true}, kubeadm: "join --skip-phases=control-plane-prepare,check-etcd,preflight,kubelet-start",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.situation.present = func(path string) bool { return slices.Contains(c.files, path) }
			if c.kubeadm != "" {
				c.want.Kubeadm = strings.Fields(c.kubeadm)
			}
			got, err := decide(c.situation, &c.options)
			if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}
