package runner

import (
	"cmp"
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

// About is for a job whose runs have different subjects, such as hosts. A run then finishes only the marks of its own.
func (j *Job) About(subjects ...string) {
	j.ownMarks = nil
	for _, subject := range subjects {
		j.ownMarks = append(j.ownMarks, j.spec.Name+" "+subject)
	}
}

func jobOf(mark string) string {
	job, _, _ := strings.Cut(mark, " ")
	return job
}

// SwitchOff is [Setting] for one that is true by default.
func SwitchOff(name string, isOn bool) string {
	if isOn {
		return ""
	}
	return Setting(name, "false")
}

// Begin marks the job as unfinished, before its next step and until it ends well. The job must have the hold.
// The settings are those with which its playbook finishes it: see [Setting].
func (j *Job) Begin(settings ...string) { j.BeginFrom("", settings...) }

// Origin tells a job whether an earlier run is unfinished, and what that gave to [Job.BeginFrom].
func (j *Job) Origin() (origin string, isUnfinished bool) {
	mark := j.marks[j.spec.Name]
	return mark.Origin, mark.Unfinished
}

// BeginFrom is [Job.Begin] for a job that cannot see from the hosts alone whether it has been done.
func (j *Job) BeginFrom(origin string, settings ...string) {
	if j.command != "" || j.next != nil {
		return
	}
	words := append([]string{"ansible-playbook", playbookOf(j.spec.Name)}, operation.Without(settings, []string{""})...)
	j.command = strings.Join(words, " ")
	for _, name := range j.ownMarks {
		j.mark(name, hold.Mark{Unfinished: true, Command: j.command, Origin: origin})
	}
}

// Finish is for a job that has done its steps, and may still fail for what it cannot mend. Success implies it.
func (j *Job) Finish() {
	j.command = ""
	for _, name := range j.ownMarks {
		if j.marks[name].Unfinished && j.next == nil {
			j.mark(name, hold.Mark{})
		}
	}
}

func (j *Job) mark(name string, mark hold.Mark) {
	mark.Serial = j.marks[name].Serial + 1
	j.marks[name], j.isUnsaved = mark, true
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
	for name, mark := range j.marks {
		if mark.Unfinished && jobOf(name) == strings.TrimPrefix(j.request.Overrides.ForgetJob, playbookOf("")) {
			j.mark(name, hold.Mark{})
			j.hasForgotten = true
		}
	}
}

// noteForgetting says what came of keelson_forget_job.
func (j *Job) noteForgetting() {
	switch name := j.request.Overrides.ForgetJob; {
	case j.hasForgotten && j.Check:
		j.Say("A run would give up " + name + ".")
	case j.hasForgotten && j.isHeld:
		j.Say(name + " is given up. What it had changed stays as it is: see its manual for the way back.")
	case !j.hasForgotten && name != "":
		j.Warnf("keelson_forget_job is %s, but no job of that name is unfinished.", name)
	}
}

// Other is another job that is unfinished, or running.
type Other struct {
	Name    string
	Command string // finishes it; empty for one that has changed nothing so far
	Running string // who has the hold and since when; empty when its run has ended
}

func (o Other) String() string {
	if o.Running != "" {
		return o.Running
	}
	return fmt.Sprintf("%s is unfinished. To give it up, which undoes nothing, add -e keelson_forget_job=%s. "+
		"To finish it, run: %s",
		playbookOf(o.Name), o.Name, o.Command)
}

func (j *Job) others() (others []Other) {
	running := cmp.Or(j.other, &sight{})
	for _, name := range operation.Without(slices.Sorted(maps.Keys(j.marks)), j.ownMarks) {
		other := Other{Name: jobOf(name), Command: j.marks[name].Command}
		if running.HeldBy == playbookOf(other.Name) {
			other.Running = running.HeldSince
		}
		if j.marks[name].Unfinished && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	if running.HeldBy != "" && !slices.ContainsFunc(others, func(other Other) bool { return other.Running != "" }) {
		others = append(others, Other{Name: strings.TrimPrefix(running.HeldBy, playbookOf("")), Running: running.HeldSince})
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
