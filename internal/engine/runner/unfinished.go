package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
)

func playbookOf(job string) string { return "keelson.kube." + job }

// Setting returns the arguments of ansible-playbook that set a variable to some words, or nothing for none.
func Setting(name string, words ...string) string {
	value := strings.Join(words, ",")
	if value == "" {
		return ""
	} else if process.Quote(value) == value {
		return "-e " + name + "=" + value
	}
	return "-e " + process.Quote(string(encode(map[string]string{name: value}))) // Ansible splits NAME=VALUE at spaces
}

// Switch is [Setting] for a variable that is false by default.
func Switch(name string, isOn bool) string {
	if isOn {
		return Setting(name, "true")
	}
	return ""
}

// Begin marks the job as unfinished, before its next step and until it ends well. The job must have the hold.
// The settings are those with which its playbook finishes it: see [Setting].
func (j *Job) Begin(settings ...string) {
	if j.hasBegun || j.next != nil {
		return
	}
	command := append([]string{"ansible-playbook", playbookOf(j.spec.Name)}, operation.Without(settings, []string{""})...)
	j.hasBegun = true
	j.mark(j.spec.Name, hold.Mark{Unfinished: true, Command: strings.Join(command, " ")})
}

// Finish is for a job that has done its steps, and may still fail for what it cannot mend. Success implies it.
func (j *Job) Finish() {
	if j.marks[j.spec.Name].Unfinished && j.next == nil {
		j.mark(j.spec.Name, hold.Mark{})
	}
}

func (j *Job) mark(job string, mark hold.Mark) {
	mark.Serial = j.marks[job].Serial + 1
	j.marks[job], j.isUnsaved = mark, true
}

func (j *Job) see(host string, seen *sight) {
	if seen == nil {
		return
	}
	if j.marks.Merge(seen.Marks); seen.HeldBy != "" && j.other == nil {
		j.other = seen
	}
	if seen.Problem != "" {
		j.Warnf("%s cannot say whether a job is unfinished: %s", host, seen.Problem)
	}
	if name := j.request.Overrides.ForgetJob; j.marks[name].Unfinished {
		j.mark(name, hold.Mark{})
	}
}

// Other is another job that is unfinished, or running.
type Other struct {
	Name    string
	Command string // finishes it; empty for one that has changed nothing so far
	Running string // who has the hold and since when; empty when its run has ended
}

// Advice is what to do about a job whose run has ended.
func (o Other) Advice() string {
	return fmt.Sprintf("Finish it with: %s. To give it up instead, add -e keelson_forget_job=%s", o.Command, o.Name)
}

func (o Other) String() string {
	if o.Running != "" {
		return o.Running
	}
	return playbookOf(o.Name) + " is unfinished. " + o.Advice()
}

func (j *Job) others() (others []Other) {
	names := slices.Sorted(maps.Keys(j.marks))
	if j.other != nil {
		names = append(names, strings.TrimPrefix(j.other.HeldBy, playbookOf("")))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		other := Other{Name: name, Command: j.marks[name].Command}
		if j.other != nil && j.other.HeldBy == playbookOf(name) {
			other.Running = j.other.HeldSince
		}
		if name != j.spec.Name && other.Command+other.Running != "" {
			others = append(others, other)
		}
	}
	return others
}

// Others returns those that the keepers have told of. The runner then leaves it to the job to name them.
func (j *Job) Others() []Other {
	j.isTold = true
	return j.others()
}

// RefuseToCross returns an error while one of these jobs is unfinished.
func (j *Job) RefuseToCross(names ...string) error {
	for _, other := range j.others() {
		if other.Command != "" && slices.Contains(names, other.Name) {
			j.isTold = true
			return errors.New("Nothing was changed, since " + other.String())
		}
	}
	return nil
}
