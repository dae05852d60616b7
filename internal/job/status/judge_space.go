package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

func (j *judge) judgeMemberHost(name string, host *Inspection) {
	for _, unit := range slices.Sorted(maps.Keys(host.Members)) {
		member := host.Members[unit]
		if member.Unmounted != nil {
			j.find(name, EtcdUnmounted, mountAdvice(unit, member), "%s", member.Unmounted.Problem)
		}
		if member.IsDisabled && member.Data.HoldsAnything {
			j.find(name, EtcdDisabled, onHost("systemctl enable "+unit), "%s will not start at the next boot", unit)
		}
		if free, isKnown := host.FreeBytes[unit]; isKnown && free < etcdsnapshot.Reserve {
			dir := member.Settings[etcdhost.DataDir]
			j.find(name, EtcdDiskFull, Mend{"Make room. To see the disk, run on that host", "df -h " + process.Quote(dir)},
				"the disk of %s has %d MB free, and %s stops when it cannot extend its log", dir, free>>20, unit)
		}
	}
}

// mountAdvice restarts the member, which would go on with the files that the mount hides.
func mountAdvice(unit string, member etcdhost.Observation) Mend {
	if member.InPod {
		return Mend{"Stop etcd's pod, and start it again after you have run on that host", member.Unmounted.Command}
	}
	return onHost("systemctl stop " + unit + " && " + member.Unmounted.Command + " && systemctl start --no-block " + unit)
}

func (j *judge) judgeSpace(view Etcd, name string, member Member) {
	hasAlarm := slices.ContainsFunc(view.Alarms, func(a etcd.Alarm) bool { return a.MemberID == member.Listed.ID })
	if !hasAlarm && member.Quota > 0 && percent(member.Status.DBSize, member.Quota) >= float64(j.WarnQuotaPercent) {
		etcdctl, where := j.etcdctlFor(view, name, member)
		j.find(name, EtcdNearlyFull, Mend{"Raise the quota or, to free the rest, run " + where, etcdctl + " defrag"},
			"its member of %s uses %s, of which %s is data", view.Name, member.usage(), mebibytes(member.Status.DBSizeInUse))
	}
}

func (m Member) usage() string { return mebibytes(m.Status.DBSize) + " of " + mebibytes(m.Quota) }

// etcdctlFor returns the start of a command that asks a member, and where that works.
func (j *judge) etcdctlFor(view Etcd, name string, member Member) (etcdctl, where string) {
	etcdctl = "etcdctl --endpoints=" + process.Quote(cmp.Or(member.Listed.ClientURLs...))
	if j.hasAnswered(name) {
		if flags := credentialFlags(j.Hosts[name].Members[view.Name].Settings); flags != "" {
			return etcdctl + flags, "on " + name
		}
	}
	return etcdctl, "with a client certificate of etcd's"
}

// credentialFlags has etcdctl sign in as the member.
func credentialFlags(settings etcdhost.Settings) (flags string) {
	if settings[etcdhost.CertFile] == "" {
		return ""
	}
	if ca := settings[etcdhost.CAFile]; ca != "" {
		flags = " --cacert=" + process.Quote(ca)
	}
	return flags + " --cert=" + process.Quote(cmp.Or(settings[etcdhost.ClientCertFile], settings[etcdhost.CertFile])) +
		" --key=" + process.Quote(cmp.Or(settings[etcdhost.ClientKeyFile], settings[etcdhost.KeyFile]))
}

func percent(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

func mebibytes(bytes int64) string {
	if bytes <= 0 {
		return "an unknown size"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<20)), ".0") + " MiB"
}
