package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/process"
	"keelson/internal/job/kubecerts"
)

const day = 24 * time.Hour

func (j *judge) isDue(c Certificate) bool {
	window := time.Duration(j.WarnDays) * day
	if c.Keeper == ByKubelet {
		// kubelet asks for the next one before nine tenths of the life are over, however short that life is.
		window = min(window, c.Ends.Sub(c.Begins)/10)
	}
	return c.Ends.Before(j.Now.Add(window))
}

func (j *judge) judgeCertificates() {
	j.report.Certificates = map[string][]Certificate{}
	total, soonest, soonestOn := 0, Certificate{}, ""
	var knownCAs []Certificate
	for _, name := range j.answered(j.inventory()) {
		host := j.Hosts[name]
		j.report.Certificates[name] = append([]Certificate{}, host.Certificates...)
		var due []Certificate
		for _, c := range host.Certificates {
			// A CA is on every host, and is one certificate.
			isSameCA := func(known Certificate) bool { return known.Name == c.Name && known.Ends.Equal(c.Ends) }
			if c.IsCA && slices.ContainsFunc(knownCAs, isSameCA) {
				continue
			} else if c.IsCA {
				knownCAs = append(knownCAs, c)
			}
			if total++; total == 1 || c.Ends.Before(soonest.Ends) {
				soonest, soonestOn = c, name
			}
			if j.isDue(c) {
				due = append(due, c)
			}
		}
		j.findDue(name, due)
		j.judgeUse(name, host)
	}
	if total == 0 {
		j.summarise("certificates", "none was found")
		return
	}
	j.report.Expiry = soonest.Ends.UTC().Format(time.RFC3339)
	j.summarise("certificates", "%d read; the soonest %s (%s on %s)", total, j.ending(soonest), soonest.File, soonestOn)
}

func (j *judge) ending(c Certificate) string {
	if c.Ends.Before(j.Now) {
		return "ended on " + kubecerts.Day(c.Ends)
	}
	return fmt.Sprintf("ends on %s, in %s", kubecerts.Day(c.Ends), count(int(c.Ends.Sub(j.Now)/day), "day"))
}

// findDue makes one finding of the certificates that one command mends.
func (j *judge) findDue(name string, due []Certificate) {
	slices.SortStableFunc(due, func(a, b Certificate) int { return a.Ends.Compare(b.Ends) })
	for len(due) > 0 {
		first, mend := due[0], j.renewal(name, due[0])
		var others []string
		due = slices.DeleteFunc(due[1:], func(c Certificate) bool {
			if j.renewal(name, c) == mend {
				others = append(others, c.File)
			}
			return j.renewal(name, c) == mend
		})
		what, also := "certificate", ""
		if first.IsCA {
			what = "CA"
		}
		if len(others) > 0 {
			also = "; also due: " + strings.Join(others, ", ")
		}
		j.find(name, CertificateDue, mend, "the %s in %s %s%s", what, first.File, j.ending(first), also)
	}
}

func (j *judge) renewal(name string, c Certificate) Mend {
	// Those playbooks renew within 30 days unless they are told more.
	window := func(variable string) (arguments []string) {
		if j.WarnDays > 30 {
			return []string{fmt.Sprintf("-e %s=%d", variable, j.WarnDays)}
		}
		return nil
	}
	host := j.Hosts[name]
	isEmbedded := c.File == host.Embedding && !c.IsCA
	switch {
	case c.Keeper == ByKubeadm:
		return playbook("kubeadm_certs", window("kubeadm_certs_renew_days")...)
	case c.Keeper == ByEtcdCerts:
		return playbook("etcd_certs", window("etcd_certs_renew_days")...)
	case c.Keeper == ByEtcdRotation:
		return playbook("etcd_rotate_ca")
	case c.Keeper == AtKubeletStart:
		return onHost(fmt.Sprintf("rm %s %s.key && systemctl restart kubelet", c.File, strings.TrimSuffix(c.File, ".crt")))
	case isEmbedded && host.KubeletsPair != "":
		// It has no backslash, which Ansible would print twice.
		edit := "/client-(certificate|key)-data:/s#-data:.*#: " + host.KubeletsPair + "#"
		return onHost("sed -i -E " + process.Quote(edit) + " " + process.Quote(c.File) + " && systemctl restart kubelet").
			advised("kubelet has renewed its own file, and not this copy. To use that file, run on that host")
	case (c.Keeper == ByKubelet || isEmbedded) && c.Ends.Before(j.Now) && strings.HasSuffix(c.File, ".conf"):
		return join(name)
	case isEmbedded:
		return checkAgain("kubelet renews no copy in a kubeconfig. Set rotateCertificates in its configuration, restart it")
	case c.Keeper == ByKubelet:
		return Mend{"kubelet should have renewed it. To see whether its request waits, run", "kubectl get csr"}
	case c.IsCA:
		return checkAgain("No playbook replaces this CA. Replace it")
	}
	return checkAgain("Have your own CA renew it")
}

func (j *judge) judgeUse(name string, host *Inspection) {
	for _, unused := range slices.SortedFunc(slices.Values(host.NotInUse), func(a, b NotInUse) int {
		return cmp.Compare(a.Unit, b.Unit)
	}) {
		j.find(name, CertificateNotInUse, onHost("systemctl restart "+unused.Unit), "%s", unused.Reason)
	}
	for _, wrong := range host.Misnamed {
		mend := map[Keeper]Mend{ByKubeadm: playbook("kubeadm_certs"), ByEtcdCerts: playbook("etcd_certs")}[wrong.Keeper]
		if len(host.hasMoved()) == 0 {
			j.find(name, CertificateLacksName, cmp.Or(mend, checkAgain("Have your own CA issue it again")),
				"%s lacks %s, at which etcd serves with it", wrong.File, strings.Join(wrong.Lacking, ", "))
		}
	}
	state := host.Kubeadm
	if state == nil {
		return
	}
	mend := playbook("kubeadm_certs")
	for _, pod := range state.Pods() {
		restart := mend
		if state.ExternalCA {
			restart = onHost("crictl stop $(crictl ps --quiet --name ^" + pod + "$)")
		}
		if reason := state.Stale[pod]; reason != "" {
			j.find(name, CertificateNotInUse, restart, "%s", reason)
		}
	}
	if state.ExternalCA {
		mend = checkAgain("Have your own CA issue it again")
	}
	for _, leaf := range state.Leaves {
		if leaf.Misfit {
			j.find(name, Unreadable, mend, "%s has no key that fits it", leaf.File)
		}
		lacking := leaf.Lacks(slices.Concat(host.Addresses.API, host.Addresses.Balancer, j.ExtraNames[name])...)
		if leaf.IsAPIServers() && len(lacking) > 0 && len(host.hasMoved()) == 0 && !host.LacksMain {
			if leaf.Elsewhere {
				mend = checkAgain("Have your own CA issue it again")
			}
			j.find(name, CertificateLacksName, mend, "its API server's certificate lacks %s", strings.Join(lacking, ", "))
		}
	}
}
