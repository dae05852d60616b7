package yedit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"keelson/internal/base/ansible"
	"keelson/internal/base/nearest"
	"keelson/internal/base/safefile"
	"keelson/internal/yaml/yamldoc"
)

func run(task *ansible.Task, a *args) (result, error) {
	r := result{State: a.State}
	if a.Src == "" && !isGiven(a.Content) {
		return r, errors.New("one of src and content is required")
	}
	if a.Src != "" && string(a.Content) == `""` { // as an unset variable leaves it
		a.Content = nil
	}
	steps, err := a.steps()
	if err != nil {
		return r, err
	}
	a.warnOfIgnored(task, steps)
	j := job{args: a, task: task, steps: steps, path: string(a.Src)}
	if j.options, err = a.writeOptions(); err != nil {
		return r, err
	}
	if err := j.run(&r); err != nil {
		if a.Src != "" && !strings.Contains(err.Error(), j.path+" ") && !strings.Contains(err.Error(), j.path+":") {
			err = fmt.Errorf("%s: %w", a.Src, err)
		}
		return result{State: a.State, Changed: errors.Is(err, safefile.ErrChanged), BackupFile: r.BackupFile}, err
	}
	if j.result != nil {
		task.ReturnVerbatim("result", j.result...)
		task.ReturnVerbatim("module_results", j.result...)
	}
	return r, nil
}

func (a *args) writeOptions() (options safefile.Options, err error) {
	options.Attributes = safefile.Attributes{Owner: a.Owner, Group: a.Group, Mode: a.Mode}
	options.Unsafe = a.UnsafeWrites
	if _, name := filepath.Split(string(a.Src)); a.Src != "" && (name == "" || name == "." || name == "..") {
		return options, fmt.Errorf("%s names a directory; give a file", a.Src)
	}
	if a.Validate != "" {
		words, err := shellquote.Split(a.Validate)
		if err != nil || !strings.Contains(a.Validate, "%s") {
			return options, errors.New("validate must be a command with balanced quotes, and %s where the file goes")
		}
		options.Validate = safefile.Command(words...)
	}
	return options, a.checkBackup()
}

// job is one task: it reads the file, makes a plan, and applies it.
type job struct {
	*args
	task    *ansible.Task
	steps   []step
	path    string
	options safefile.Options
	result  [][]byte // of the plan that was reported
}

func (j *job) run(r *result) error {
	if j.path == "" || j.State == "list" {
		p, err := j.plan()
		if err == nil {
			j.report(p, r)
		}
		return err
	}
	// The lock is on the directory, which is made only for a task that will put a file there.
	// Removing it after a failure would pull it from under the writers that wait for the lock.
	if _, err := os.Stat(filepath.Dir(j.path)); errors.Is(err, fs.ErrNotExist) {
		p, err := j.plan()
		if err != nil {
			return err
		}
		if p.after == p.before || j.task.Check {
			j.report(p, r)
			return nil
		}
		if err := j.options.Vet([]byte(p.after)); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
			return err
		}
	}
	unlock, err := j.lock()
	if err != nil {
		return err
	}
	defer unlock()
	p, err := j.plan()
	if err != nil {
		return err
	}
	j.report(p, r)
	return j.apply(p, r)
}

func (j *job) apply(p *plan, r *result) (err error) {
	if p.exists {
		differ, err := j.compareAttributes()
		if err != nil {
			return err
		}
		r.Changed = r.Changed || differ
	}
	switch {
	case j.task.Check:
	case p.after != p.before:
		r.BackupFile, err = j.write(p)
	case r.Changed:
		_, err = j.options.Enforce(j.path, j.task.Check)
	}
	return err
}

// lock waits for nobody in check mode, but fails for the same paths.
func (j *job) lock() (unlock func(), err error) {
	if j.task.Check {
		_, err = safefile.Resolve(j.path)
		return func() {}, err
	}
	return safefile.Lock(j.path)
}

func (j *job) plan() (*plan, error) {
	if j.path == "" {
		return makePlan(j.args, j.steps, "")
	}
	text, err := read(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return j.planNewFile()
	} else if err != nil {
		return nil, err
	}
	p, err := makePlan(j.args, j.steps, text)
	if err != nil {
		return nil, err
	}
	p.exists = true
	return p, nil
}

func (j *job) planNewFile() (*plan, error) {
	if isTrue(j.MustExist) || slices.ContainsFunc(j.steps, func(s step) bool { return s.MustExist }) {
		return nil, missingFileError(j.path)
	}
	mayCreate := func(s step) bool { return !s.OnlyExisting }
	if (isTrue(j.OnlyExisting) || len(j.steps) > 0 && !isGiven(j.Content)) && !slices.ContainsFunc(j.steps, mayCreate) {
		return &plan{result: [][]byte{j.emptyResult()}}, nil
	}
	p, err := makePlan(j.args, j.steps, "")
	switch {
	case err != nil && j.Within != "" && !isGiven(j.Content):
		return nil, missingFileError(j.path)
	case err != nil:
	case j.State == "list" && !isGiven(j.Content):
		p.warnings = append(p.warnings, "the file does not exist")
		if j.Key == "" {
			err = p.setResult([]byte("null"))
		}
	case !j.Create && (j.State == "present" || p.after != ""):
		err = errors.New("the file does not exist, and create is false")
	case j.task.Check && p.after != "":
		if _, unknown := j.options.Numeric(); unknown != nil { // an earlier task may be the one to create it
			p.warnings = append(p.warnings, unknown.Error())
		}
	}
	return p, err
}

func missingFileError(path string) error {
	entries, _ := os.ReadDir(filepath.Dir(path)) // with none, there is nothing to offer
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if len(names) == 0 {
		return errors.New("the file does not exist; check the name of its directory")
	}
	return fmt.Errorf("the file does not exist: %s", nearest.Offer(filepath.Base(path), names))
}

func read(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("this is not a regular file")
	case info.Size() > yamldoc.MaxSize:
		return "", yamldoc.ErrTooLarge
	}
	data, err := os.ReadFile(path)
	if isVaulted(string(data)) {
		return "", errors.New("the file is encrypted by ansible-vault: decrypt it first, or use `ansible-vault edit`")
	}
	return string(data), err
}

func isVaulted(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(text, yamldoc.BOM)), "$ANSIBLE_VAULT;")
}

// write backs up only once the new text has passed validation, so that a failed task leaves no litter.
func (j *job) write(p *plan) (backup string, err error) {
	options := j.options
	if j.Backup && p.exists {
		options.Validate = func(staged string) (err error) {
			if j.options.Validate != nil {
				err = j.options.Validate(staged)
			}
			if err == nil && backup == "" { // an unsafe write validates a second time
				backup, err = j.backUp(p.before)
			}
			return err
		}
	}
	err = safefile.Write(j.path, []byte(p.after), options)
	return backup, err
}

// compareAttributes reports whether the file lacks the wanted owner, group or mode, and adds that to the diff.
func (j *job) compareAttributes() (differ bool, err error) {
	info, err := os.Stat(j.path)
	if err != nil {
		return false, err
	}
	wanted, err := j.options.Numeric()
	if err != nil || !wanted.Differ(info) {
		return false, err
	}
	const layout = "owner: %s\ngroup: %s\nmode: %04o\n"
	had := safefile.Of(info)
	mode := had.Mode.Apply(0, info.IsDir())
	j.task.AddDiff(j.path+" (attributes)", fmt.Sprintf(layout, had.Owner, had.Group, mode), fmt.Sprintf(layout,
		cmp.Or(wanted.Owner, had.Owner), cmp.Or(wanted.Group, had.Group), wanted.Mode.Apply(mode, info.IsDir())))
	return true, nil
}

func (j *job) report(p *plan, r *result) {
	name := cmp.Or(j.path, "content")
	for _, warning := range p.warnings {
		j.task.Warnf("%s: %s", name, warning)
	}
	r.Changed, j.result = p.after != p.before, p.result
	if r.Changed && p.exists && j.BackupDir != "" && !j.Backup {
		j.task.Warnf("%s: no backup was made, since backup_dir has no effect without backup: true", name)
	}
	switch {
	case !r.Changed || !j.task.Diff:
	case j.ReturnDocument:
		before, after := maskedDiff(p.before, p.after, p.kinds)
		j.task.AddDiff(name, before, after)
	default:
		j.task.AddDiff(name, "", "(changed; return_document is false, so the text is not shown)\n")
	}
}
