package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/table"
	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/system/kube"
)

// Survey is the inventory, with what each host said.
type Survey struct {
	Nodes        []string // every Kubernetes host
	ControlPlane []string
	Members      []string            // the group etcd; empty when the inventory has none
	NodeNames    map[string]string   // as the inventory has them; empty where it leaves the name to the host
	ExtraNames   map[string][]string // what else the inventory wants in each API server's certificate

	Invited []string
	Hosts   map[string]*Inspection // a host outside --limit has no entry
	Jobs    []Job
	Now     time.Time

	WarnDays         int
	WarnQuotaPercent int
}

// Report is the verdict on a cluster.
type Report struct {
	Summary      []string                 `json:"summary"`
	Findings     []Finding                `json:"findings"`
	NotInspected []string                 `json:"not_inspected"`
	Expiry       string                   `json:"soonest_expiry"`
	Etcd         map[string]EtcdReport    `json:"etcd"`
	Certificates map[string][]Certificate `json:"certificates,omitempty"` // by host
}

type judge struct {
	*Survey
	report Report

	nodes    map[string]*kube.Node // by host
	isNode   map[string]bool
	leftOver []*kube.Node
	nameless []string // the hosts that alone know the names of their Nodes, and did not answer

	unchecked []string               // of the whole cluster
	addresses map[string]match.Names // what [judge.addressesOf] has worked out
}

// Judge holds what the hosts said against the inventory.
func Judge(survey *Survey) Report {
	j := &judge{Survey: survey, addresses: map[string]match.Names{}, isNode: map[string]bool{}}
	for _, name := range j.Nodes {
		j.isNode[name] = true
	}
	j.report = Report{Findings: []Finding{}, NotInspected: []string{}, Etcd: map[string]EtcdReport{}}
	j.matchNodes()
	j.judgeHosts()
	j.judgeEtcd()
	j.judgeControlPlane()
	j.judgeNodes()
	j.judgePointers()
	j.judgeCertificates()
	j.sayWhatWasNotChecked()
	j.putFindingsInOrder()
	j.holdBackWhatNeedsAQuorum()
	j.judgeJobs()
	return j.report
}

// putFindingsInOrder begins with what stops the other findings' commands. The cluster's own findings, and those of
// hosts that have left, come next.
func (j *judge) putFindingsInOrder() {
	place := map[string]int{}
	for i, name := range j.inventory() {
		place[name] = i + 1
	}
	placeOf := func(f Finding) int {
		switch f.Kind {
		case EtcdUnmounted:
			return -3
		case EtcdDown:
			return -2
		case EtcdDataDiffers, EtcdAlarm:
			return -1
		}
		return place[f.Host]
	}
	slices.SortStableFunc(j.report.Findings, func(a, b Finding) int { return cmp.Compare(placeOf(a), placeOf(b)) })
}

// holdBackWhatNeedsAQuorum prints no command that cannot work yet. After a restore it may no longer be the right one.
func (j *judge) holdBackWhatNeedsAQuorum() {
	if view := j.bestView(survey.MainEtcd); view == nil || !view.lacksQuorum() {
		return
	}
	for i, finding := range j.report.Findings {
		for _, name := range []string{"etcd_members", "kubeadm_leave", "kubeadm_join", "kubeadm_endpoints"} {
			if strings.HasPrefix(finding.Command, playbook(name).Command) {
				j.report.Findings[i].Mend = checkAgain("No playbook mends this until etcd has a quorum. See to that first")
			}
		}
	}
}

func (j *judge) find(host string, kind Kind, mend Mend, format string, a ...any) {
	j.report.Findings = append(j.report.Findings, Finding{host, kind, oneLine(fmt.Sprintf(format, a...)), mend})
}

func (j *judge) summarise(topic, format string, a ...any) {
	j.report.Summary = append(j.report.Summary, fmt.Sprintf("%-13s %s", topic, fmt.Sprintf(format, a...)))
}

// inventory returns every host, once.
func (j *judge) inventory() []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(j.ControlPlane, j.Members, j.Nodes), func(name string) bool {
		defer func() { seen[name] = true }()
		return seen[name]
	})
}

// answered returns those of the hosts that were inspected.
func (j *judge) answered(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !j.hasAnswered(name) })
}

func (j *judge) hasAnswered(name string) bool {
	return j.Hosts[name] != nil && j.Hosts[name].Loss == ""
}

func (j *judge) isLost(name string) bool { return j.Hosts[name] != nil && j.Hosts[name].Loss != "" }

// orLeave gives way to the host's removal when the host is lost, since nothing can be run there.
func (j *judge) orLeave(name string, mend Mend) Mend {
	switch {
	case !j.isLost(name):
		return mend
	case j.isNode[name]:
		return leaveDead(name).advised("Bring it back or, if it is gone for good, run")
	}
	return j.dropMemberOf(name)
}

func (j *judge) judgeHosts() {
	all := j.inventory()
	for _, name := range all {
		switch host := j.Hosts[name]; {
		case host == nil:
			j.report.NotInspected = append(j.report.NotInspected, name)
		case host.Loss != "":
			j.find(name, Unreachable, j.orLeave(name, Mend{}), "it could not be inspected (%s)", oneLine(host.Loss))
		default:
			for _, problem := range host.Problems {
				j.find(name, Unreadable, checkAgain("Mend that"), "%s", problem)
			}
			j.judgeAddress(name, host)
			j.judgeKubelet(name, host)
			j.judgeStrays(name, host)
		}
	}
	line := fmt.Sprintf("%d of %d inspected", len(j.answered(all)), len(all))
	if outside := len(j.report.NotInspected); outside > 0 {
		line += fmt.Sprintf("; %d outside this play", outside)
	}
	j.summarise("hosts", "%s", line)
}

// hasMoved returns the programs that were set up for an address that the inventory does not give the host.
func (h *Inspection) hasMoved() (programs []string) {
	for _, program := range slices.Sorted(maps.Keys(h.SetUpFor)) {
		if h.Addresses.Main != "" && !slices.Contains(h.Addresses.All, h.SetUpFor[program]) {
			programs = append(programs, program)
		}
	}
	return programs
}

func (j *judge) judgeAddress(name string, host *Inspection) {
	mend := leave(name).advised("Set its ip to that address or, to move it, run this and then kubeadm_join")
	if !j.isNode[name] {
		mend = playbook("etcd_members").advised("Set its ip to that address or, to move it, run")
	}
	if moved := host.hasMoved(); len(moved) > 0 {
		j.find(name, AddressChanged, mend, "its address is %s, and it was set up with %s (%s)",
			host.Addresses.Main, host.SetUpFor[moved[0]], strings.Join(moved, ", "))
	} else if host.LacksMain {
		j.find(name, AddressChanged, mend.advised("Give it that address or, to move it, correct its ip and run"),
			"the inventory gives it %s, which none of its interfaces has", host.Addresses.Main)
	}
}

func (j *judge) judgeKubelet(name string, host *Inspection) {
	kubelet := host.Node.Kubelet
	switch {
	case !j.isNode[name] || host.Node.Name == "" && j.lacksNode(name): // the join starts it
	case kubelet.Problem != "":
		j.find(name, KubeletDisabled, onHost("systemctl unmask kubelet && systemctl enable --now kubelet"),
			"%s", kubelet.Problem)
	case !kubelet.IsRunning:
		j.find(name, KubeletStopped, onHost("systemctl enable --now kubelet"), "kubelet is not running")
	case !kubelet.IsEnabled:
		j.find(name, KubeletDisabled, onHost("systemctl enable kubelet"), "kubelet will not start at the next boot")
	}
}

// sayWhatWasNotChecked keeps a report with no finding from claiming more than was seen.
func (j *judge) sayWhatWasNotChecked() {
	hosts, texts := j.answered(j.inventory()), map[string]string{}
	for _, name := range hosts {
		texts[name] = strings.Join(j.Hosts[name].Unchecked, "; ")
	}
	for _, line := range slices.Concat(j.unchecked, table.ByHost(hosts, texts)) {
		j.summarise("not checked", "%s", line)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
