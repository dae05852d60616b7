package runner

import (
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
)

// Change is one thing that a step did, or under --check would do.
type Change struct{ Host, Text string }

type hostDiffs struct {
	host  string
	diffs []ansible.Diff
}

// ending is what a job has gathered for its end.
type ending struct {
	changes      []Change
	diffs        []hostDiffs
	lines        []string
	statistic    any
	hostFailures map[string]string
	file         *File

	warnings []string
	warned   int // so many of them were given in earlier rounds
}

// Outcome is how a job ended.
type Outcome struct {
	Name      string   `json:"name,omitempty"`
	Lines     []string `json:"lines,omitempty"`
	Statistic any      `json:"statistic,omitempty"`
	File      *File    `json:"file,omitempty"`
}

// File is one on the controller.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Say adds lines to the summary, where they follow the changes.
func (j *Job) Say(lines ...string) { j.lines = append(j.lines, lines...) }

// Publish sets the job's statistic and variable. They get what a pointer points to when the job ends, however it does.
func (j *Job) Publish(statistic any) { j.statistic = statistic }

// Foresee shows under --diff what a step that is only predicted would change.
func (j *Job) Foresee(host, name, before, after string) {
	j.AddDiff(name, before, after)
	j.diffs = append(j.diffs, hostDiffs{host, j.TakeDiffs()})
}

// Write has a report written when the job ends, also under --check.
func (j *Job) Write(file File) { j.file = &file }

// FailHost fails one host when the job ends. The others go on with the play.
func (j *Job) FailHost(host, message string) {
	if j.hostFailures == nil {
		j.hostFailures = map[string]string{}
	}
	j.hostFailures[host] = message
}

// Changes returns those so far, by host.
func (j *Job) Changes() map[string][]string {
	byHost := map[string][]string{}
	for _, change := range j.changes {
		byHost[change.Host] = append(byHost[change.Host], change.Text)
	}
	return byHost
}

// ChangedHosts returns the hosts of [Job.Changes].
func (j *Job) ChangedHosts() []string {
	return append([]string{}, slices.Sorted(maps.Keys(j.Changes()))...)
}

// hostResult is the result of a host's last task.
type hostResult struct {
	operation.Refusal
	Changed bool           `json:"changed"`
	Diff    []ansible.Diff `json:"diff,omitempty"`
	Job     string         `json:"job,omitempty"`
}

// These two are tasks whose results [Job.end] gives in advance: each host's last, and the one that fails the job.
var report, fail = answered("runner.report"), answered("runner.fail")

func answered(name string) *operation.Operation {
	return operation.Define(operation.Spec{Name: name, Place: operation.OnController},
		func(*operation.Run, *Nothing) (operation.Reply, error) { return operation.Reply{}, nil })
}

// failedJob is the result of the task that fails the job.
type failedJob struct {
	operation.Refusal
	Lines []string `json:"lines,omitempty"`
}

func (j *Job) end(failure error) *Next {
	for _, other := range j.others() {
		if !j.isTold && other.Command != "" {
			j.Warnf("%s", other)
		}
	}
	j.noteForgetting()
	next := &Next{Tasks: "end.yml"}
	if j.file != nil {
		next.Ending = append(next.Ending, "write.yml")
	}
	switch next.Outcome = (Outcome{j.spec.Name, j.summary(failure), j.statistic, j.file}); {
	case j.spec.IsPart:
		j.failEachHost(failure)
	case failure != nil:
		j.Answer(fail.Name, operation.Everyone, failedJob{operation.Refuse(failure), next.Lines})
		next.Ending, j.hostFailures = append(next.Ending, "failure.yml"), nil // the lines have them, and every host fails
	default:
		next.Ending = append(next.Ending, "summary.yml")
	}
	if !j.spec.IsPart {
		j.SetStatistic(j.spec.Name, j.statistic)
	}
	switch hasResults := j.answerHosts(); {
	case !hasResults && !j.spec.IsPart:
		next.IsOnce = true
	case len(j.hostFailures) > 0: // they leave the play, and it may have no other host to show the summary
		next.Ending = append(next.Ending, "report.yml")
	default:
		next.Ending = slices.Insert(next.Ending, 0, "report.yml")
	}
	if len(next.Ending) == 1 { // which spares an include
		next.Tasks = next.Ending[0]
	}
	return next
}

func (j *Job) failEachHost(failure error) {
	for _, host := range j.Inventory.Batch {
		if failure != nil && j.hostFailures[host] == "" {
			j.FailHost(host, ansible.Explain(failure))
		}
	}
}

// answerHosts gives each host its changes. One outside the play has no task, so its changes count against the first.
func (j *Job) answerHosts() (hasResults bool) {
	results := map[string]*hostResult{}
	resultOf := func(host string) *hostResult {
		if !slices.Contains(j.Inventory.Batch, host) {
			host = j.Host
		}
		if results[host] == nil {
			results[host] = &hostResult{Job: j.spec.Name}
		}
		return results[host]
	}
	for host := range j.Changes() {
		resultOf(host).Changed = true
	}
	for _, of := range j.diffs {
		resultOf(of.host).Diff = append(resultOf(of.host).Diff, of.diffs...)
	}
	for host, message := range j.hostFailures {
		resultOf(host).Refusal = operation.Refusal{Failed: true, Message: message}
	}
	j.Answer(report.Name, operation.Everyone, operation.Reply{})
	for _, host := range slices.Sorted(maps.Keys(results)) {
		j.Answer(report.Name, host, results[host])
	}
	return len(results) > 0
}

func (j *Job) summary(failure error) (lines []string) {
	if len(j.changes) > 0 {
		heading := "This was done:"
		if j.Check {
			heading = "A run would do this:"
		}
		lines = append([]string{heading}, describe(j.changes)...)
	}
	lines = append(lines, j.lines...)
	if failure != nil {
		for _, host := range slices.Sorted(maps.Keys(j.hostFailures)) {
			lines = append(lines, host+": "+j.hostFailures[host])
		}
	}
	switch {
	case failure != nil && j.command != "" && !j.Check:
		lines = append(lines, "Unless the failure says otherwise, mend its cause and run: "+j.command)
	case failure == nil && j.Check && len(j.changes) > 0:
		lines = append(lines, operation.OnlyPredicted)
	case failure == nil && len(lines) == 0:
		lines = []string{"Nothing to change."}
	}
	return lines
}

// describe gives a change one line, however many hosts share it. A thousand workers have one change in common.
func describe(changes []Change) (lines []string) {
	var texts []string
	hosts := map[string][]string{}
	for _, change := range changes {
		text := strings.TrimSuffix(change.Text, " on "+change.Host)
		if hosts[text] = append(hosts[text], change.Host); len(hosts[text]) == 1 {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		lines = append(lines, "  "+strings.Join(operation.Distinct(hosts[text]), ", ")+": "+text)
	}
	return lines
}
