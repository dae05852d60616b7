package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/etcdhost"
	"keelson/internal/etcdsnapshot"
)

func (j *judge) judgeMemberHost(name string, host *Host) {
	for _, unit := range slices.Sorted(maps.Keys(host.Members)) {
		member := host.Members[unit]
		if member.IsDisabled && member.Data.HoldsAnything {
			j.find(name, EtcdDisabled, onHost("systemctl enable "+unit), "%s will not start at the next boot", unit)
		}
		if free, isKnown := host.FreeBytes[unit]; isKnown && free < etcdsnapshot.Reserve {
			dir := member.Settings[etcdhost.DataDir]
			j.find(name, EtcdDiskFull, Mend{"Make room. To see the disk, run on that host", "df -h " + word(dir)},
				"the disk of %s has %d MB free, and %s stops when it cannot extend its log", dir, free>>20, unit)
		}
	}
}

func (j *judge) judgeSpace(view Etcd, name string, member Member) {
	if len(member.Listed.ClientURLs) == 0 {
		return
	}
	etcdctl := "etcdctl --endpoints=" + word(member.Listed.ClientURLs[0])
	withPair := ", run with a client certificate of etcd's"
	if j.hasAnswered(name) {
		if flags := credentialFlags(j.Hosts[name].Members[view.Name].Settings); flags != "" {
			etcdctl, withPair = etcdctl+flags, ", run on that host"
		}
	}
	size := mebibytes(member.Status.DBSize) + " of " + mebibytes(member.Quota)
	hasAlarm := false
	for _, alarm := range view.Alarms {
		if alarm.MemberID != member.Listed.ID {
			continue
		}
		mend := Mend{"Free space or raise the quota; then" + withPair, etcdctl + " defrag && " + etcdctl + " alarm disarm"}
		if hasAlarm = true; alarm.Kind != "NOSPACE" {
			mend = Mend{"Replace this member; then" + withPair, etcdctl + " alarm disarm"}
		}
		j.find(name, EtcdAlarm, mend, "its member of %s has the alarm %s, so the cluster takes no writes; it uses %s",
			view.Name, alarm.Kind, size)
	}
	if !hasAlarm && member.Quota > 0 && percent(member.Status.DBSize, member.Quota) >= float64(j.WarnQuotaPercent) {
		j.find(name, EtcdNearlyFull, Mend{"Raise the quota or, to free the rest" + withPair, etcdctl + " defrag"},
			"its member of %s uses %s, of which %s is data", view.Name, size, mebibytes(member.Status.DBSizeInUse))
	}
}

// credentialFlags has etcdctl sign in as the member.
func credentialFlags(settings etcdhost.Settings) (flags string) {
	if settings[etcdhost.CertFile] == "" {
		return ""
	}
	if ca := settings[etcdhost.CAFile]; ca != "" {
		flags = " --cacert=" + word(ca)
	}
	return flags + " --cert=" + word(cmp.Or(settings[etcdhost.ClientCertFile], settings[etcdhost.CertFile])) +
		" --key=" + word(cmp.Or(settings[etcdhost.ClientKeyFile], settings[etcdhost.KeyFile]))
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
