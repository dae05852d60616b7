package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/job/kubecerts"
)

func (j *judge) judgeControlPlane() {
	ready, healthy := 0, map[string]int{}
	for _, name := range j.answered(j.ControlPlane) {
		host := j.Hosts[name]
		if host.IsReady {
			ready++
		}
		j.judgeAPIServer(name, host)
		for _, pod := range []string{kubecerts.ControllerManager, kubecerts.Scheduler} {
			switch fault, hasFault := host.ComponentFault[pod]; {
			case fault.LacksManifest:
				j.find(name, ComponentDown, rebuild(name), "it has no manifest for %s", pod)
			case hasFault:
				j.find(name, ComponentDown, podLog(pod), "its %s is not healthy (%s)", pod, fault.Problem)
			case host.Kubeadm != nil:
				healthy[pod]++
			}
		}
	}
	j.summarise("API servers", "%d of %d ready, with %s and %s", ready, len(j.ControlPlane),
		count(healthy[kubecerts.ControllerManager], "controller manager"), count(healthy[kubecerts.Scheduler], "scheduler"))
	j.judgeShared()
}

func (j *judge) judgeAPIServer(name string, host *Inspection) {
	switch {
	case host.APIServer == nil && (j.lacksNode(name) || host.Problem() != ""): // that is the finding
	case host.APIServer == nil:
		j.find(name, APIServerDown, rebuild(name), "it has no manifest for kube-apiserver")
	case !host.IsReady:
		j.find(name, APIServerDown, podLog(kubecerts.APIServer), "its API server is not ready (%s)", host.NotReady)
	case host.API.Failure != "":
		j.find(name, Unreadable, playbook("kubeadm_certs").advised("If a certificate is the cause, run"),
			"its API server cannot be asked with its admin.conf (%s)", host.API.Failure)
	}
}

func (j *judge) judgeStrays(name string, host *Inspection) {
	for _, pod := range slices.Sorted(maps.Keys(host.Strays)) {
		stray := host.Strays[pod]
		command := "mv --backup=numbered"
		for _, file := range stray.Files {
			command += " " + process.Quote(file)
		}
		problem, _, _ := strings.Cut(stray.Problem, ": move")
		mend := Mend{"This may restart the pod, so take one host at a time, and wait until the status shows it healthy. " +
			"On that host, run", command + " /root/"}
		j.find(name, StrayManifest, mend, "%s", problem)
	}
}

// judgeShared makes one finding of the flags that name one file.
func (j *judge) judgeShared() {
	var flags, judged []string
	hosts := j.answered(j.ControlPlane)
	for _, name := range hosts {
		flags = slices.AppendSeq(flags, maps.Keys(j.Hosts[name].Shared))
	}
	slices.Sort(flags)
	isNew := func(what string) bool {
		defer func() { judged = append(judged, what) }()
		return !slices.Contains(judged, what)
	}
	for _, flag := range slices.Compact(flags) {
		var path string
		var digests []string
		having := map[string][]string{} // the hosts, by digest
		for _, name := range hosts {
			switch file, isRead := j.Hosts[name].Shared[flag]; {
			case !isRead:
			case file.Problem != "":
				if isNew(name + " " + file.Path) {
					j.find(name, Unreadable, checkAgain("Copy the file there from another control-plane host"),
						"%s names a file that cannot be read (%s)", flag, file.Problem)
				}
			default:
				if having[file.Digest] == nil {
					digests = append(digests, file.Digest)
				}
				path, having[file.Digest] = cmp.Or(path, file.Path), append(having[file.Digest], name)
			}
		}
		if len(digests) < 2 || !isNew(path) {
			continue
		}
		var versions []string
		for _, digest := range digests {
			version := "one version on "
			if digest == "" {
				version = "no such flag on "
			}
			versions = append(versions, version+strings.Join(having[digest], ", "))
		}
		mend := checkAgain("Keep a copy of each, since any may hold a key that is in use. Make them the same, " +
			"restart what reads them")
		j.find(wholeCluster, SharedFileDiffers, mend, "%s, which is %s, differs between the control-plane hosts: %s",
			path, flag, strings.Join(versions, "; "))
	}
}
