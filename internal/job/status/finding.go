// Package status compares an inventory with the cluster that is there, and changes nothing.
//
// Each host is asked once, by [Machine.Inspect], for all that it can see. A control-plane host also asks its own API
// server, and it and each member ask etcd, so any one of them can be lost. [Judge], a pure function, then holds
// what they said against the inventory.
package status

import (
	"cmp"
	"fmt"
	"strings"

	"keelson/internal/base/process"
)

// Kind is a finding's kind. Users filter on these, so they are fixed.
type Kind string

// docs/cluster-status.md describes each.
const (
	JobUnfinished   Kind = "job_unfinished"
	Unreachable     Kind = "unreachable"
	Unreadable      Kind = "unreadable"
	AddressChanged  Kind = "address_changed"
	KubeletStopped  Kind = "kubelet_stopped"
	KubeletDisabled Kind = "kubelet_disabled"

	APIServerDown     Kind = "api_server_down"
	ComponentDown     Kind = "component_down"
	StrayManifest     Kind = "stray_manifest"
	SharedFileDiffers Kind = "shared_file_differs"

	NodeMissing        Kind = "node_missing"
	NodeLeftOver       Kind = "node_left_over"
	NodeNotReady       Kind = "node_not_ready"
	NodeLacksMark      Kind = "node_lacks_mark"
	NothingSchedulable Kind = "nothing_schedulable"

	EtcdDown        Kind = "etcd_down"
	MemberUnhealthy Kind = "etcd_member_unhealthy"
	MemberMissing   Kind = "etcd_member_missing"
	MemberLeftOver  Kind = "etcd_member_left_over"
	MemberLearner   Kind = "etcd_learner"
	EtcdAlarm       Kind = "etcd_alarm"
	EtcdDataDiffers Kind = "etcd_data_differs"
	EtcdNearlyFull  Kind = "etcd_nearly_full"
	EtcdDisabled    Kind = "etcd_disabled"
	EtcdDiskFull    Kind = "etcd_disk_full"
	EtcdUnmounted   Kind = "etcd_disk_unmounted"

	StaleEtcdServers Kind = "stale_etcd_servers"
	StaleConfigMap   Kind = "stale_config_map"
	StaleKubeconfig  Kind = "stale_kubeconfig"
	StaleProxy       Kind = "stale_proxy"
	ProxyDown        Kind = "proxy_down"
	TiedToOneHost    Kind = "tied_to_one_host"

	CertificateDue       Kind = "certificate_due"
	CertificateLacksName Kind = "certificate_lacks_name"
	CertificateNotInUse  Kind = "certificate_not_in_use"
)

// wholeCluster stands for the host of a finding that is no one host's.
const wholeCluster = "cluster"

// Finding is one difference between the inventory and the cluster.
type Finding struct {
	Host    string `json:"host"`
	Kind    Kind   `json:"kind"`
	Problem string `json:"problem"`
	Mend
}

// Mend is the way to mend a finding.
type Mend struct {
	Advice  string `json:"advice"` // leads up to the command
	Command string `json:"command"`
}

// String is the finding as one line.
func (f Finding) String() string {
	return fmt.Sprintf("%s: %s. %s: %s", f.Host, f.Problem, f.Advice, f.Command)
}

func playbook(name string, arguments ...string) Mend {
	return Mend{"Run", strings.Join(append([]string{"ansible-playbook keelson.kube." + name}, arguments...), " ")}
}

// checkAgain is for what no command mends.
func checkAgain(task string) Mend { return playbook("cluster_status").advised(task + ", and run") }

func onHost(command string) Mend { return Mend{"On that host, run", command} }

func (m Mend) advised(advice string) Mend { return Mend{advice, m.Command} }

func leave(host string) Mend {
	return playbook("kubeadm_leave", "-e", process.Quote("kubeadm_leave_hosts="+host))
}

func leaveDead(host string) Mend {
	return playbook("kubeadm_leave", "-e", process.Quote("kubeadm_leave_hosts="+host), "-e kubeadm_leave_dead=true")
}

func removeMember(name string) Mend {
	return playbook("etcd_members", "-e", process.Quote("etcd_members_remove="+name))
}

func join(host string) Mend { return playbook("kubeadm_join", "--limit", process.Quote(host)) }

// rebuild is for a manifest that is missing. A join makes none for a host that has joined.
func rebuild(host string) Mend {
	return leave(host).advised("Put it back, or finish a join that was cut short. If it is lost, run this and then " +
		"kubeadm_join")
}

// podLog works with no API server. A pod that never started has no log, and kubelet's says why.
func podLog(pod string) Mend {
	command := "tail /var/log/pods/kube-system_" + pod + "-*/*/*.log || journalctl -n 50 -u kubelet"
	return Mend{"To see why, run on that host", command}
}

func unitLog(unit string) Mend { return Mend{"To see why, run on that host", "journalctl -u " + unit} }

// oneLine flattens what another program said.
func oneLine(text string) string {
	return cmp.Or(strings.TrimSuffix(strings.Join(strings.Fields(text), " "), "."), "no reason was given")
}
