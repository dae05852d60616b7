package status

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/survey"
	"keelson/internal/fake/certstest"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
)

// world is a healthy cluster: the fake host cp1, which is really inspected, a worker, and an external etcd.
type world struct {
	*certstest.Host
	Survey
	order Order
	after func(cp1 *Inspection) // changes what cp1 said, where provoking that would mean dialling beyond loopback
}

func newWorld(t *testing.T, isStacked bool) *world {
	w := &world{Host: certstest.New(t, isStacked), after: func(*Inspection) {}}
	w.order = Order{IsNode: true, IsControlPlane: true, EtcdCertDir: t.TempDir(), EtcdIsOurs: true}
	w.Survey = Survey{
		Nodes: []string{"cp1", "w1"}, ControlPlane: []string{"cp1"}, Members: []string{"e1", "e2", "e3"},
		NodeNames: map[string]string{"cp1": "cp1", "w1": "w1"}, Now: time.Now(), WarnDays: 30, WarnQuotaPercent: 80,
		Hosts: map[string]*Inspection{"w1": worker("w1")},
	}
	for n, name := range w.Members {
		w.Hosts[name] = &Inspection{}
		w.Hosts[name].Addresses.All = []string{fmt.Sprint("10.0.0.", n+1)}
	}
	w.API.Register("cp1").Metadata.Labels[kube.ControlPlaneRole] = ""
	w.API.Register("w1")
	return w
}

func (w *world) judge(t *testing.T) Report {
	machine := Machine{ControlPlaneHost: w.ControlPlaneHost, KubeletPort: w.Port}
	entry := machine.Read(t.Context(), "cp1", w.order.Sections(w.Layout.Manifest(kubecerts.Etcd)))
	entry.Locate(endpoints.Inputs{Variables: endpoints.Variables{IP: "127.0.0.1"}}, "", nil)
	w.Hosts["cp1"] = machine.Inspect(t.Context(), w.order, entry)
	w.after(w.Hosts["cp1"])
	return Judge(&w.Survey)
}

func worker(node string) *Inspection {
	host := &Inspection{}
	host.Node.Name, host.Node.Kubelet = node, survey.Kubelet{IsRunning: true, IsEnabled: true}
	return host
}

func lost(why string) *Inspection { return &Inspection{Host: survey.Host{Loss: why}} }

// addPlane adds a control-plane host that says what cp1 does, but for a change.
func (w *world) addPlane(change func(cp2 *Inspection)) {
	w.ControlPlane, w.Nodes, w.NodeNames["cp2"] = append(w.ControlPlane, "cp2"), append(w.Nodes, "cp2"), "cp2"
	w.API.Register("cp2").Metadata.Labels[kube.ControlPlaneRole] = ""
	w.after = func(cp1 *Inspection) {
		cp2 := *cp1
		cp2.Node.Name, cp2.Addresses.All, cp2.SetUpFor = "cp2", []string{"10.0.0.8"}, nil
		cp2.Shared, cp2.APIServer = maps.Clone(cp1.Shared), &pointers.APIServer{}
		w.Hosts["cp2"] = &cp2
		change(&cp2)
	}
}

func (w *world) giveProxy(upstreams ...Pointer) {
	w.Hosts["w1"].Pointers = Pointers{Proxy: "/etc/nginx/nginx.conf", Upstreams: upstreams}
}

func (w *world) addFlag(pod, flag string) {
	w.Edit(w.Layout.Manifest(pod), `"]}]}`, `", "`+flag+`"]}]}`)
}

func (w *world) member(n int) etcd.Member { return w.Etcd.Members()[n-1] }

func (w *world) pointKubeletAt(server string, isSilent bool) {
	w.after = func(*Inspection) { w.Hosts["w1"].Pointers.Kubeconfigs = []Pointer{{"kubelet.conf", server, isSilent}} }
}

type provocation struct {
	provoke func(w *world)
	want    string // each finding's host and kind
	says    string // a part of the first finding's line
}

var provocations = map[string]provocation{
	"nothing": {func(*world) {}, "", ""},
	"an unfinished job": {
		func(w *world) { w.Jobs = []Job{{Name: "kubeadm_certs", Command: "its command"}} },
		"cluster job_unfinished", "To finish it, run: its command",
	},
	"a rotation that has no mark": {
		func(w *world) { w.Hosts["e2"].IsRotating = true },
		"cluster job_unfinished", "To finish it, run: ansible-playbook keelson.kube.etcd_rotate_ca",
	},
	"a rotation that has its mark": {
		func(w *world) {
			w.Hosts["e2"].IsRotating, w.Jobs = true, []Job{{Name: "etcd_rotate_ca", Command: "its command"}}
		},
		"cluster job_unfinished", "To finish it, run: its command",
	},
	"a job that has changed nothing so far": {func(w *world) { w.Jobs = []Job{{Name: "a", Running: "now"}} }, "", ""},
	"a lost worker": {
		func(w *world) { w.Hosts["w1"] = lost("no route\nto host") },
		"w1 unreachable", "(no route to host). Bring it back or, if it is gone for good, run: " +
			"ansible-playbook keelson.kube.kubeadm_leave -e kubeadm_leave_hosts=w1 -e kubeadm_leave_dead=true",
	},
	"a damaged certificate": {
		func(w *world) { w.Write(w.Dir+"/front-proxy-client.crt", ""); w.Crash(kubecerts.APIServer) },
		"cp1 unreadable", "holds no certificate",
	},
	"a new address": {
		func(w *world) {
			w.Write(w.Layout.KubeletFlags(), `KUBELET_KUBEADM_ARGS="--node-ip 10.0.0.9"`)
			w.Kubelet.Loaded.EnvFiles = []string{w.Layout.KubeletFlags()}
			w.Kubelet.Loaded.Commands = [][]string{{"/bin/kubelet", "$KUBELET_KUBEADM_ARGS"}}
		},
		"cp1 address_changed", "it was set up with 10.0.0.9 (kubelet)",
	},
	"a stopped kubelet":  {func(w *world) { w.Kubelet.Running = false }, "cp1 kubelet_stopped", "enable --now kubelet"},
	"a disabled kubelet": {func(w *world) { w.Kubelet.Enabled = false }, "cp1 kubelet_disabled", "next boot"},

	"a dead API server": {func(w *world) { w.IsDown.Store(true) }, "cp1 api_server_down", "500"},
	"no Node":           {func(w *world) { delete(w.API.Nodes, "w1") }, "w1 node_missing", "kubeadm_join --limit w1"},
	"a Node too many":   {func(w *world) { w.API.Register("w0") }, "w0 node_left_over", "kubeadm_leave_hosts=w0"},
	"a name that a shell would read": {
		func(w *world) { w.Nodes, w.Hosts["it's $w2"] = append(w.Nodes, "it's $w2"), &Inspection{} },
		"it's $w2 node_missing", `--limit 'it'\''s $w2'`,
	},
	"a Node that may be a lost host's": {
		func(w *world) { w.NodeNames["w1"], w.Hosts["w1"] = "", lost("timeout") }, "w1 unreachable", "",
	},
	"a Node that is not Ready": {
		func(w *world) { w.API.Nodes["w1"].Status.Conditions = nil }, "w1 node_not_ready", "not reported yet",
	},

	"a stopped member": {func(w *world) { w.Etcd.Stop(w.member(2)) }, "e2 etcd_member_unhealthy", "restart etcd"},
	"a lost member": {
		func(w *world) { w.Etcd.Stop(w.member(1)); w.Hosts["e1"].Loss = "timeout" },
		"e1 unreachable, e1 etcd_member_unhealthy", "take it out of the group etcd, and run: " +
			"ansible-playbook keelson.kube.etcd_members -e etcd_members_remove=10.0.0.1",
	},
	"no quorum": {
		func(w *world) { w.Etcd.Stop(w.member(1)); w.Etcd.Stop(w.member(2)) },
		"cluster etcd_down, e1 etcd_member_unhealthy, e2 etcd_member_unhealthy", "takes 2 of its 3",
	},
	"a host that is no member": {
		func(w *world) { w.Members, w.Hosts["w1"].Addresses.All = append(w.Members, "w1"), []string{"10.0.0.4"} },
		"w1 etcd_member_missing", "keelson.kube.etcd_members",
	},
	"a member too many": {
		func(w *world) { w.Etcd.Add(etcd.Member{Name: "old one", PeerURLs: []string{"https://10.0.0.4:2380"}}) },
		"old one etcd_member_left_over", "etcd_members_remove=10.0.0.4",
	},
	"a learner": {
		func(w *world) {
			w.Members, w.Hosts["w1"].Addresses.All = append(w.Members, "w1"), []string{"10.0.0.4"}
			w.Etcd.Add(etcd.Member{IsLearner: true, PeerURLs: []string{"https://10.0.0.4:2380"}})
		},
		"w1 etcd_learner", "has no vote",
	},
	"a learner that never started": {
		func(w *world) {
			w.Members, w.Hosts["w1"].Addresses.All = append(w.Members, "w1"), []string{"10.0.0.4"}
			w.Etcd.Add(etcd.Member{IsLearner: true, PeerURLs: []string{"https://10.0.0.4:2380"}})
			w.after = func(h *Inspection) {
				learner := &h.Etcd[0].Members[3]
				learner.State, learner.IsUp, learner.Problem = etcd.Stopped, false, "connection refused"
			}
		},
		"w1 etcd_learner", "keelson.kube.etcd_members",
	},
	"an alarm": {func(w *world) { w.Etcd.Raise(w.member(3), "NOSPACE") }, "e3 etcd_alarm", "alarm disarm"},
	"an alarm of no member": {
		func(w *world) { w.Etcd.Raise(etcd.Member{ID: 0xbad}, "NOSPACE") },
		"cluster etcd_alarm", "NOSPACE for bad, which is no member",
	},
	"an alarm that blames nobody": {
		func(w *world) { w.Etcd.Raise(etcd.Member{}, "CORRUPT") }, "cluster etcd_alarm", "CORRUPT for 0",
	},
	"an alarm, a lost worker and a stopped member": {
		func(w *world) {
			w.Etcd.Raise(w.member(3), "CORRUPT")
			w.Etcd.Stop(w.member(1))
			w.Hosts["w1"] = lost("timeout")
		},
		"e3 etcd_alarm, e1 etcd_member_unhealthy, w1 unreachable", "-e etcd_members_replace=e3",
	},
	"most members are empty": {
		func(w *world) { w.Etcd.Hold(w.member(3), etcdtest.Content{Revision: 22, Keys: 21}) },
		"cluster etcd_data_differs", "21 keys at revision 22 on e3; 0 keys at revision 0 on e1, e2. Make sure that the " +
			"data on e3 is the one to keep, and else name the other hosts. Then run: " +
			"ansible-playbook keelson.kube.etcd_members -e etcd_members_replace=e1,e2",
	},
	"two members too many": {
		func(w *world) {
			w.Etcd.Add(etcd.Member{Name: "a", PeerURLs: []string{"https://10.0.0.4:2380"}})
			w.Etcd.Add(etcd.Member{Name: "b", PeerURLs: []string{"https://10.0.0.5:2380"}})
		},
		"a etcd_member_left_over, b etcd_member_left_over", "etcd_members_remove=10.0.0.4,10.0.0.5",
	},
	"a member's disk that is not mounted": {
		func(w *world) {
			w.Etcd.Stop(w.member(2))
			disk := &etcdhost.Unmounted{Command: "mount /d"}
			w.Hosts["e2"].Members = map[string]etcdhost.Observation{"etcd": {Unmounted: disk}}
		},
		"e2 etcd_disk_unmounted, e2 etcd_member_unhealthy", "systemctl stop etcd && mount /d && systemctl start",
	},
	"a kubelet whose certificate is gone": {
		func(w *world) {
			w.API.Nodes["cp1"].Status.Conditions = nil
			text := w.Text(w.Layout.KubeletConf())
			embedded := regexp.MustCompile(`client-(certificate|key)-data("?): *"?[\w+/=]+"?`)
			w.Write(w.Layout.KubeletConf(), embedded.ReplaceAllString(text, `client-$1$2: "`+w.Layout.KubeletCert()+`.gone"`))
		},
		"cp1 node_missing", "kubeadm_join --limit cp1",
	},
	"a full database": {
		func(w *world) {
			w.after = func(h *Inspection) { h.Etcd[0].Members[0].Status.DBSize = etcdtest.Quota * 7 / 8 }
		},
		"e1 etcd_nearly_full", "1792 MiB of 2048 MiB",
	},
	"an etcd that the inventory says nothing of": {func(w *world) { w.Members = nil }, "", ""},

	"a member that the API server lacks": {
		func(w *world) {
			w.Edit(w.Layout.Manifest(kubecerts.APIServer), ","+w.member(3).ClientURLs[0], "")
		},
		"cp1 stale_etcd_servers", "lacks e3. Run: ansible-playbook keelson.kube.kubeadm_endpoints",
	},
	"a departed member in the ConfigMap": {
		func(w *world) {
			w.API.Configuration = "kind: ClusterConfiguration\netcd: {external: {endpoints: ['https://10.0.0.9:2379']}}"
		},
		"cluster stale_config_map", "(https://10.0.0.9:2379), and lacks e1, e2, e3",
	},
	"a server that has left": {
		func(w *world) { w.pointKubeletAt("https://10.0.0.9:6443", true) }, "w1 stale_kubeconfig", "kubeadm_endpoints",
	},
	"a server that still runs, and that the inventory lacks": {
		func(w *world) {
			w.API.Register("cp0").Status.Addresses = []kube.NodeAddress{{Address: "10.0.0.9"}}
			w.pointKubeletAt("https://10.0.0.9:6443", false)
		},
		"cp0 node_left_over, w1 stale_kubeconfig", "",
	},
	"a balancer that the inventory does not name": {
		func(w *world) { w.pointKubeletAt("https://api.example.test:6443", false) }, "", "",
	},

	"a certificate in a kubeconfig": {
		func(w *world) { w.Issue("admin.conf", 73*time.Hour) }, "cp1 certificate_due", "in 3 days. Run: ansible-playbook",
	},
	"an expired certificate of etcd's": {
		func(w *world) {
			w.Write(w.order.EtcdCertDir+"/node-cp1.pem", w.API.CA.Issue("node", time.Now().Add(-time.Hour)).CertPEM)
		},
		"cp1 certificate_due", "keelson.kube.etcd_certs",
	},
	"kubelet's client certificate": {
		func(w *world) {
			expired := w.API.CA.Kubeconfig("https://127.0.0.1:"+w.Port, "system:node:cp1", time.Unix(9, 0))
			w.Write(w.Layout.KubeletConf(), expired)
		},
		"cp1 certificate_due", "kubeadm_join --limit cp1",
	},
	"a name that is lacking": {
		func(w *world) { w.ExtraNames = map[string][]string{"cp1": {"API.example.test"}} },
		"cp1 certificate_lacks_name", "lacks api.example.test",
	},
	"an older certificate that is served": {
		func(w *world) { w.Issue("apiserver", 2*kubecerts.Year) }, "cp1 certificate_not_in_use", "kube-apiserver serves",
	},
	"a scheduler that is down": {
		func(w *world) { w.addFlag(kubecerts.Scheduler, "--secure-port=1") },
		"cp1 component_down", "kube-scheduler is not healthy",
	},
	"no controller manager": {
		func(w *world) { _ = os.Remove(w.Layout.Manifest(kubecerts.ControllerManager)) },
		"cp1 component_down", "no manifest",
	},
	"a manifest under another name": {
		func(w *world) {
			_ = os.Rename(w.Layout.Manifest(kubecerts.APIServer), w.Layout.ManifestDir()+"/kube-apiserver.json")
		},
		"", "",
	},
	"a manifest that starts a shell": {
		func(w *world) { w.Edit(w.Layout.Manifest(kubecerts.Scheduler), `["`, `["sh", "-c", "exec `) },
		"cp1 unreadable", "starts kube-scheduler through sh",
	},
	"a copy of a manifest": {
		func(w *world) {
			w.Write(w.Layout.Manifest(kubecerts.APIServer)+".bak", w.Text(w.Layout.Manifest(kubecerts.APIServer)))
		},
		"cp1 stray_manifest", "kube-apiserver.yaml.bak /root/",
	},
	"an encryption key that differs": {
		func(w *world) {
			w.Write(w.Dir+"/secrets.yaml", "secret: c2VjcmV0")
			w.addFlag(kubecerts.APIServer, "--encryption-provider-config="+w.Dir+"/secrets.yaml")
			w.addPlane(func(cp2 *Inspection) {
				cp2.Shared["kube-apiserver's --encryption-provider-config"] = Shared{Digest: "other"}
			})
		},
		"cluster shared_file_differs", "one version on cp1; one version on cp2",
	},
	"an admission plugin whose file is missing": {
		func(w *world) {
			w.Write(w.Dir+"/admission.yaml", "plugins: [{name: PodSecurity, path: pods.yaml}]")
			w.addFlag(kubecerts.APIServer, "--admission-control-config-file="+w.Dir+"/admission.yaml")
		},
		"cp1 unreadable", "configuration for PodSecurity names a file that cannot be read",
	},
	"a folder where a file should be": {
		func(w *world) { w.addFlag(kubecerts.Scheduler, "--config="+w.Dir) }, "cp1 unreadable", "is a directory",
	},
	"a label that is not applied": {
		func(w *world) { w.Hosts["w1"].Marks.Kept.Labels = map[string]string{"zone": "a"} },
		"w1 node_lacks_mark", "label zone=a. Run: ansible-playbook keelson.kube.kubeadm_join --limit w1",
	},
	"a control plane with no label": {
		func(w *world) { clear(w.API.Nodes["cp1"].Metadata.Labels) }, "cp1 node_lacks_mark", kube.ControlPlaneRole,
	},
	"a control plane with no taint": {
		func(w *world) {
			w.after = func(h *Inspection) {
				h.Marks.AtJoin = []kube.Taint{{Key: kube.ControlPlaneRole, Effect: "NoSchedule"}}
			}
		},
		"cp1 node_lacks_mark", "kubectl taint --overwrite node cp1 node-role.kubernetes.io/control-plane:NoSchedule",
	},
	"one Node of two cordoned": {func(w *world) { w.API.Nodes["w1"].Spec.Unschedulable = true }, "", ""},
	"the only worker cordoned": {
		func(w *world) {
			w.API.Nodes["w1"].Spec.Unschedulable = true
			w.API.Nodes["cp1"].Spec.Taints = []kube.Taint{{Key: kube.ControlPlaneRole, Effect: "NoSchedule"}}
		},
		"cluster nothing_schedulable", "kubectl uncordon w1",
	},
	"a disabled member": {
		func(w *world) {
			w.Hosts["e2"].Members = map[string]etcdhost.Observation{
				"etcd": {IsDisabled: true, Data: etcdhost.Data{HoldsAnything: true}},
			}
		},
		"e2 etcd_disabled", "systemctl enable etcd",
	},
	"a member's disk that is full": {
		func(w *world) {
			w.Hosts["e2"].Members = map[string]etcdhost.Observation{"etcd": {}}
			w.Hosts["e2"].FreeBytes = map[string]int64{"etcd": 2 << 20}
		},
		"e2 etcd_disk_full", "has 2 MB free",
	},
	"a member that runs, and cannot be asked": {
		func(w *world) {
			w.Etcd.Stop(w.member(2))
			w.Hosts["e2"].Members = map[string]etcdhost.Observation{"etcd": {Data: etcdhost.Data{InUse: true}}}
		},
		"e2 unreadable", "is not known",
	},
	"a stopped member of an external etcd in static pods": {
		func(w *world) { w.Etcd.Stop(w.member(2)); w.Hosts["e2"].HasEtcdPod = true },
		"e2 etcd_member_unhealthy", "tail /var/log/pods/kube-system_etcd",
	},
	"a proxy that is right": {func(w *world) { w.giveProxy(Pointer{Server: "https://127.0.0.1:6443"}) }, "", ""},
	"a proxy with a host that has left": {
		func(w *world) { w.giveProxy(Pointer{Server: "https://10.0.0.9:6443", IsSilent: true}) },
		"w1 stale_proxy", "(10.0.0.9:6443), and lacks cp1. Run: ansible-playbook keelson.kube.kubeadm_endpoints",
	},
	"a proxy with a wrong port": {
		func(w *world) { w.giveProxy(Pointer{Server: "https://127.0.0.1:1", IsSilent: true}) },
		"w1 stale_proxy", "does not reach 127.0.0.1:1",
	},
	"a proxy that is down": {
		func(w *world) {
			w.giveProxy(Pointer{Server: "https://127.0.0.1:6443"})
			w.Hosts["w1"].Pointers.Kubelet = Pointer{Server: "https://localhost:6443", IsSilent: true}
		},
		"w1 proxy_down", "/var/log/pods",
	},
	"a worker that is tied to one host": {
		func(w *world) {
			w.Hosts["w1"].Pointers.Kubelet.Server, w.Hosts["w1"].Addresses.WantsLocalProxy = "https://10.0.0.8:6443", true
			w.addPlane(func(*Inspection) {})
		},
		"w1 tied_to_one_host", "only through cp2",
	},
	"another CA in cluster-info": {
		func(w *world) {
			other := kubetest.NewCA().Kubeconfig("https://127.0.0.1:"+w.Port, "", kubetest.Never())
			w.API.ConfigMaps = map[string]kube.ConfigMap{"cluster-info": {Data: map[string]string{"kubeconfig": other}}}
		},
		"cluster stale_config_map", "another CA",
	},
	"a bundle of client CAs in another folder": {
		func(w *world) {
			w.Write(w.Home+"/clients.pem", w.API.CA.CertPEM)
			w.Edit(w.Layout.Manifest(kubecerts.APIServer), w.Dir+"/ca.crt", w.Home+"/clients.pem")
			w.Issue("front-proxy-client", 73*time.Hour)
			w.Crash(kubecerts.APIServer)
		},
		"cp1 certificate_due", "front-proxy-client.crt ends",
	},
	"a kubelet.conf that holds its certificate": {
		func(w *world) {
			soon := w.API.CA.Kubeconfig("https://127.0.0.1:"+w.Port, "system:node:cp1", time.Now().Add(73*time.Hour))
			w.Write(w.Layout.KubeletConf(), soon)
			w.Write(w.Layout.KubeletCert(), w.API.CA.Issue("system:node:cp1", kubetest.Never()).CertPEM)
		},
		"cp1 certificate_due", "pki/kubelet-client-current.pem#' ",
	},
	"an older certificate of kubelet's": {
		func(w *world) {
			w.Issue("etcd-peer", 2*kubecerts.Year) // any newer one will do
			w.Write(filepath.Join(w.Layout.KubeletDir, "pki/kubelet.crt"), w.Text(w.Dir+"/etcd/peer.crt"))
		},
		"cp1 certificate_not_in_use", "systemctl restart kubelet",
	},
}

func (p provocation) check(t *testing.T, w *world) {
	p.provoke(w)
	report := w.judge(t)
	var found []string
	for _, finding := range report.Findings {
		found = append(found, fmt.Sprint(finding.Host, " ", finding.Kind))
		if line := finding.String(); strings.Contains(line, "\n") || finding.Command == "" {
			t.Errorf("this is not one line with a command: %q", line)
		}
	}
	if diff := cmp.Diff(p.want, strings.Join(found, ", ")); diff != "" {
		t.Fatalf("(-want +got):\n%s%v", diff, report.Findings)
	}
	if p.says != "" && !strings.Contains(report.Findings[0].String(), p.says) {
		t.Errorf("%q is not in %q", p.says, report.Findings[0])
	}
}

func TestFindings(t *testing.T) {
	for name, p := range provocations {
		t.Run(name, func(t *testing.T) { p.check(t, newWorld(t, false)) })
	}
}

func TestAStackedMemberWhoseHostIsGoneIsToLeave(t *testing.T) {
	provocation{
		func(w *world) {
			w.Etcd.Stop(w.member(3))
			w.ControlPlane = append(w.ControlPlane, "e2")
			w.Hosts["e2"].IsReady, w.Hosts["e2"].APIServer, w.Hosts["e2"].API = true, &pointers.APIServer{}, &API{}
			w.API.Configuration = "kind: ClusterConfiguration"
			w.after = func(h *Inspection) { h.Addresses.All = append(h.Addresses.All, "10.0.0.1") }
		},
		"etcd3 etcd_member_left_over", "kubeadm_leave_hosts=etcd3 -e kubeadm_leave_dead=true",
	}.check(t, newWorld(t, true))
}

func TestEveryKindIsProvokedAndDocumented(t *testing.T) {
	source, _ := os.ReadFile("finding.go")
	manual, _ := os.ReadFile("../../../docs/cluster-status.md")
	var provoked []string
	for _, p := range provocations {
		provoked = append(provoked, strings.FieldsFunc(p.want, func(r rune) bool { return r == ' ' || r == ',' })...)
	}
	for _, rest := range strings.Split(string(source), `Kind = "`)[1:] {
		kind, _, _ := strings.Cut(rest, `"`)
		if !slices.Contains(provoked, kind) || !strings.Contains(string(manual), "`"+kind+"`") {
			t.Errorf("%s needs a test that provokes it, and a row in the manual", kind)
		}
	}
}

func TestTheSummaryDoesNotGrowWithTheCluster(t *testing.T) {
	w := newWorld(t, false)
	small := w.judge(t).Summary
	for n := range 300 {
		name := fmt.Sprint("n", n)
		w.Nodes, w.Hosts[name] = append(w.Nodes, name), worker(w.API.Register(name).Metadata.Name)
	}
	if large := w.judge(t); len(large.Summary) != len(small) || len(large.Findings) > 0 {
		t.Errorf("%q became %q, with %v", small, large.Summary, large.Findings)
	}
}

func TestAnEtcdThatTurnsUsAwayIsNeverToBeRestored(t *testing.T) {
	provocation{
		func(w *world) {
			w.Write(w.Dir+"/other-ca.crt", kubetest.NewCA().CertPEM)
			w.Edit(w.Layout.Manifest(kubecerts.APIServer), "etcd/ca.crt", "other-ca.crt")
		},
		"cluster unreadable", "It may be healthy",
	}.check(t, newWorld(t, false))
}

func TestOnlyWhatAFileSaysIsCompared(t *testing.T) {
	one, other := kubetest.NewCA().CertPEM, kubetest.NewCA().CertPEM
	meaning := func(text string) []string { return slices.Sorted(slices.Values(meaningOf([]byte(text)))) }
	for _, c := range []struct {
		a, b    string
		areSame bool
	}{
		{one + other, "# both\r\n" + strings.ReplaceAll(other+one, "\n", "\r\n"), true},
		{one, one + other, false},
		{"a: 1\nkeys: [x, y]\n", "\ufeff# mine\r\nkeys:\r\n- x\r\n- y\r\na: 1", true},
		{"keys: [x, y]", "keys: [y, x]", false},
		{"token,user,1\n", "token,user,1\r\n", true},
		{"token,user,1\n", "other,user,1\n", false},
	} {
		if slices.Equal(meaning(c.a), meaning(c.b)) != c.areSame {
			t.Errorf("%q and %q: want the same to be %v", c.a, c.b, c.areSame)
		}
	}
}

func TestAVersionThatLosesAPromotionIsNamed(t *testing.T) {
	w := newWorld(t, false)
	w.after = func(h *Inspection) { h.Etcd[0].Members[1].Status.Version = "3.5.16" }
	if summary := strings.Join(w.judge(t).Summary, "\n"); !strings.Contains(summary, "Upgrade to 3.5.32") {
		t.Error(summary)
	}
}

func TestWithNoQuorumNoCommandNeedsOne(t *testing.T) {
	w := newWorld(t, false)
	for n, name := range []string{"e1", "e2"} {
		w.Etcd.Stop(w.member(n + 1))
		w.Hosts[name].Loss = "timeout"
	}
	w.Hosts["w1"] = lost("timeout")
	var commands []string
	for _, finding := range w.judge(t).Findings {
		commands = append(commands, strings.TrimPrefix(finding.Command, "ansible-playbook keelson.kube."))
	}
	if diff := cmp.Diff([]string{"etcd_snapshot", "cluster_status"}, slices.Compact(commands)); diff != "" {
		t.Error(diff)
	}
}

func TestMembersThatCannotBeComparedAreNoFindingAndAreNamed(t *testing.T) {
	w := newWorld(t, false)
	w.Etcd.Deny("Maintenance/HashKV")
	report := w.judge(t)
	summary := strings.Join(report.Summary, "\n")
	if len(report.Findings) > 0 || !strings.Contains(summary, "same data") {
		t.Error(summary, report.Findings)
	}
}
