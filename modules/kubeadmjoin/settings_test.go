package kubeadmjoin

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/engine/operation"
	"keelson/internal/system/kube"
)

func TestTheServersAreTheDiscoveryAddressTheHostsAndTheEndpoint(t *testing.T) {
	settings := serverSettings{
		APIPort: 8443, DiscoveryAddress: "10.0.0.1:8443", Endpoint: "https://lb.test",
		Cluster: json.RawMessage(`{"addresses": {"a": {"access_address": "10.0.0.1"},
			"b": {"access_address": "fd00::2"}}}`),
	}
	got, err := serverURLs(settings.servers(operation.Inventory{ControlPlane: []string{"a", "unknown", "b"}}))
	want := []string{"https://10.0.0.1:8443", "https://[fd00::2]:8443", "https://lb.test:443"}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestAHostRegistersWithTheTaintsOfItsPart(t *testing.T) {
	r := newRole(t, "cp2", "cp3", "cp4", "w1", "w2", "rr1", "rr2")
	r.Inventory.Node = append(r.Inventory.Node, "cp3", "rr2")
	r.Variables["cp2"]["node_taints"] = []string{"a=b:NoExecute"}
	r.Variables["cp4"]["kubeadm_join_taints"] = []object{{"key": "own", "effect": "NoSchedule"}}
	r.Variables["w2"]["kubeadm_join_taints"] = []any{"key=value:NoSchedule", "c:NoExecute", "key=d effect=NoSchedule"}
	r.converge(r.Inventory.Batch...)
	for host, want := range map[string]string{
		"w2":  "[key=value:NoSchedule c:NoExecute d:NoSchedule]",
		"cp2": "[node-role.kubernetes.io/control-plane:NoSchedule a=b:NoExecute]",
		"cp3": "[]",
		"cp4": "[own:NoSchedule]",
		"w1":  "[]",
		"rr1": "[node-role.kubernetes.io/calico-rr:NoSchedule]",
		"rr2": "[]",
	} {
		if got := fmt.Sprint(r.cluster.Nodes[host].Spec.Taints); got != want {
			t.Errorf("%s has %s, want %s", host, got, want)
		}
	}
}

func TestTheSocketFollowsTheContainerManager(t *testing.T) {
	for want, variables := range map[string]object{
		"unix:///var/run/containerd/containerd.sock": {"container_manager": "containerd"},
		"unix:///var/run/crio/crio.sock":             {"container_manager": "crio"},
		"unix:///var/run/cri-dockerd.sock":           {"container_manager": "docker"},
		"/own":                                       {"container_manager": "crio", "kubeadm_join_cri_socket": "/own"},
		"":                                           {},
	} {
		r := newRole(t, "w1")
		maps.Copy(r.Variables["w1"], variables)
		r.converge("w1")
		_, rest, _ := strings.Cut(r.workerConfiguration("w1"), "criSocket: ")
		if got, _, _ := strings.Cut(rest, "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnEmptyOverrideMeansTheHostnameExceptOnAHostThatHasJoined(t *testing.T) {
	r := newRole(t, "w1", "w2")
	r.Inventory.Batch = []string{"w1"}
	r.converge("w1")
	r.Inventory.Batch = []string{"w1", "w2"}
	r.Variables["all"]["kube_override_hostname"] = ""
	r.converge("w2")
	if r.cluster.Nodes["w1"] == nil || r.cluster.Nodes["its-hostname"] == nil || len(r.cluster.Nodes) != 2 {
		t.Errorf("the Nodes are %v", r.cluster.Nodes)
	}
}

func TestLabelsAndTaintsConvergeAndRemoveNothing(t *testing.T) {
	r := newRole(t, "w1", "w2")
	r.Variables["w1"]["node_labels"] = object{"zone": "a", "fast": true, "rack": 7, "role": `""`, "bare": nil}
	r.converge("w1", "w2")
	node := r.cluster.Nodes["w1"]
	node.Spec.Taints = []kube.Taint{{Key: "theirs", Effect: "NoSchedule"}, {Key: "gpu", Effect: "NoSchedule"}}

	r.Variables["w1"]["kubeadm_join_node_labels"] = object{"zone": "b"}
	r.Variables["w1"]["node_taints"] = []string{"gpu=new:NoSchedule"}
	r.converge("w1")

	want := map[string]string{"zone": "b", "fast": "True", "rack": "7", "role": "", "bare": "None"}
	if diff := cmp.Diff(want, node.Metadata.Labels); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(node.Spec.Taints); got != "[theirs:NoSchedule gpu=new:NoSchedule]" {
		t.Errorf("the taints are %s", got)
	}

	r.Variables["w1"]["node_taints"], r.Lost["cp1"] = []string{"more:NoSchedule"}, true
	r.run()
	r.wantFailure("w1", "could label and taint the Node w1.\ncp1: no route to host")
}

func TestASettingThatIsNotHonouredGetsAWarning(t *testing.T) {
	for _, c := range []struct {
		host, warning string
		variables     object
	}{
		{"cp2", "kubeadm_certificate_key is not read", object{"kubeadm_certificate_key": "x"}},
		{"w1", "", object{"kubeadm_certificate_key": "x"}},
		{"w1", "kubeadm_cert_controlplane", object{"kubeadm_cert_controlplane": true}},
		{"w1", "kubeadm_config_api_fqdn", object{"kubeadm_config_api_fqdn": "lb.test"}},
		{"w1", "", object{"kubeadm_config_api_fqdn": "198.51.100.1"}},
		{"w1", "nvidia_gpu_nodes", object{"nvidia_accelerator_enabled": true, "nvidia_gpu_nodes": []string{"w1"}}},
		{"w1", "calico needs etcd's", object{
			"etcd_deployment_type": "kubeadm", "kube_network_plugin": "calico", "calico_datastore": "etcd",
		}},
		{"w1", `container_manager is "rkt"`, object{"container_manager": "rkt"}},
		{"w1", "There is no patch in", object{"kubeadm_join_patches_dir": t.TempDir()}},
		{"w1", "node_labels is not a dictionary", object{"node_labels": []string{"a=b"}}},
		{"w1", "node_taints is not a list", object{"node_taints": "a=b:NoSchedule"}},
		{"w1", "removes no taint", object{"node_taints": []string{"a:NoSchedule-"}}},
	} {
		r := newRole(t, c.host)
		maps.Copy(r.Variables[c.host], c.variables)
		r.converge(c.host)
		got := strings.Join(r.warnings[c.host], "\n")
		if !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%v gave %q", c.variables, got)
		}
	}
}
