package status

import (
	"slices"
)

// Job is a job of ours that is unfinished, or running.
type Job struct {
	Name    string
	Command string // finishes it; empty for one that has changed nothing so far
	Running string // who has the hold and since when; empty when its run has ended
}

// judgeJobs comes last, since what a job leaves half done explains other findings, whose commands would cross it.
func (j *judge) judgeJobs() {
	var findings []Finding
	for _, job := range j.Jobs {
		name := "keelson.kube." + job.Name
		finding := Finding{Host: wholeCluster, Kind: JobUnfinished, Problem: name + " is unfinished"}
		advice := "To give it up, which undoes nothing, look again with -e keelson_forget_job=" + job.Name +
			". To finish it, run"
		finding.Mend = Mend{advice, job.Command}
		if job.Running != "" {
			finding.Problem, finding.Mend = name+" is running: "+job.Running, checkAgain("Then look again")
		}
		if job.Command == "" {
			j.report.Summary = append(j.report.Summary, finding.Problem)
			continue
		}
		if findings = append(findings, finding); job.Running != "" || job.Name == "etcd_restore" {
			for i := range j.report.Findings {
				j.report.Findings[i].Mend = checkAgain("Leave this until " + name + " has finished")
			}
		}
	}
	j.report.Findings = slices.Insert(j.report.Findings, 0, append(findings, j.unmarkedRotation()...)...)
}

// unmarkedRotation finds one that was given up, or begun by a release that made no mark. The old CA may still count.
func (j *judge) unmarkedRotation() []Finding {
	const name = "etcd_rotate_ca"
	isRotating := func(host string) bool { return j.Hosts[host].IsRotating }
	if slices.ContainsFunc(j.Jobs, func(job Job) bool { return job.Name == name }) ||
		!slices.ContainsFunc(j.answered(j.Members), isRotating) {
		return nil
	}
	problem := "the members' files show a rotation of etcd's CA that is unfinished"
	return []Finding{{wholeCluster, JobUnfinished, problem, playbook(name).advised("To finish it, run")}}
}
