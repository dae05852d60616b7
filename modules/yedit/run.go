package yedit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"keelson/internal/ansible"
	"keelson/internal/safefile"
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
		return result{State: a.State, BackupFile: r.BackupFile}, err
	}
	return r, nil
}

func (a *args) writeOptions() (options safefile.Options, err error) {
	options.Attributes = safefile.Attributes{Owner: a.Owner, Group: a.Group, Mode: a.Mode}
	options.Unsafe = a.UnsafeWrites
	switch _, name := filepath.Split(string(a.Src)); {
	case a.Src != "" && (name == "" || name == "." || name == ".."):
		return options, fmt.Errorf("%s names a directory; give a file", a.Src)
	case a.Backup && strings.Contains(a.BackupExt, "/"):
		return options, errors.New("backup_ext is the end of a file name, so it cannot hold a slash")
	}
	if a.Validate != "" {
		words, err := shellquote.Split(a.Validate)
		if err != nil || !strings.Contains(a.Validate, "%s") {
			return options, errors.New("validate must be a command with balanced quotes, and %s where the file goes")
		}
		options.Validate = safefile.Command(words...)
	}
	return options, nil
}

type job struct {
	*args
	task    *ansible.Task
	steps   []step
	path    string
	options safefile.Options
}

func (j *job) run(r *result) error {
	writes := j.path != "" && j.State != "list"
	_, err := os.Stat(filepath.Dir(j.path))
	newDir := errors.Is(err, fs.ErrNotExist)
	// The lock is on the directory, which is made only for a task that will put a file there.
	// Removing it after a failure would pull it from under the writers that wait for the lock.
	if writes && newDir {
		p, _, err := j.plan()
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
	if writes {
		unlock, err := j.lock()
		if err != nil {
			return err
		}
		defer unlock()
	}
	p, exists, err := j.plan()
	if err != nil {
		return err
	}
	j.report(p, r)

	rewrites := writes && r.Changed && !j.task.Check
	if writes && exists {
		differed, err := j.enforceAttributes(j.task.Check || rewrites)
		if r.Changed = r.Changed || differed; err != nil {
			return err
		}
	}
	if rewrites {
		r.BackupFile, err = j.write(p.after, exists)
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

func (j *job) plan() (p *plan, exists bool, err error) {
	var text string
	if j.path != "" {
		text, err = read(j.path)
		if exists = err == nil; !exists && !errors.Is(err, fs.ErrNotExist) {
			return nil, false, err
		}
	}
	if p, err = makePlan(j.args, j.steps, text); err != nil || exists || j.path == "" {
		return p, exists, err
	}
	switch {
	case j.State == "list" && !isGiven(j.Content):
		p.result, p.warnings = []byte("null"), append(p.warnings, "the file does not exist")
	case !j.Create && (j.State == "present" || p.after != ""):
		err = errors.New("the file does not exist, and create is false")
	case j.task.Check && p.after != "":
		if _, unknown := j.options.Numeric(); unknown != nil { // an earlier task may be the one to create it
			p.warnings = append(p.warnings, unknown.Error())
		}
	}
	return p, false, err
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
	return string(data), err
}

// write backs up only once the new text has passed validation, so that a failed task leaves no litter.
func (j *job) write(text string, exists bool) (backup string, err error) {
	options := j.options
	if j.Backup && exists {
		options.Validate = func(staged string) (err error) {
			if j.options.Validate != nil {
				err = j.options.Validate(staged)
			}
			if err == nil && backup == "" {
				backup, err = safefile.Backup(j.path, j.backupSuffix())
			}
			return err
		}
	}
	err = safefile.Write(j.path, []byte(text), options)
	return backup, err
}

// backupSuffix never names an earlier backup of the same second, which may be the only copy of the original.
func (j *job) backupSuffix() string {
	if j.BackupExt != "" {
		return j.BackupExt
	}
	stamp := time.Now().Format(".20060102T150405")
	for suffix, n := stamp, 1; ; n++ {
		if _, err := os.Lstat(j.path + suffix); err != nil {
			return suffix
		}
		suffix = fmt.Sprintf("%s.%d", stamp, n)
	}
}

func (j *job) enforceAttributes(dryRun bool) (differed bool, err error) {
	info, err := os.Stat(j.path)
	if err != nil {
		return false, err
	}
	if differed, err = j.options.Enforce(j.path, dryRun); differed {
		had := safefile.Of(info)
		wanted, _ := j.options.Numeric() // Enforce has looked these up
		mode := had.Mode.Apply(0, false)
		j.task.AddDiff(j.path+" (attributes)",
			fmt.Sprintf("owner: %s\ngroup: %s\nmode: %04o\n", had.Owner, had.Group, mode),
			fmt.Sprintf("owner: %s\ngroup: %s\nmode: %04o\n",
				cmp.Or(wanted.Owner, had.Owner), cmp.Or(wanted.Group, had.Group), wanted.Mode.Apply(mode, false)))
	}
	return differed, err
}

func (j *job) report(p *plan, r *result) {
	name := cmp.Or(j.path, "content")
	for _, warning := range p.warnings {
		j.task.Warnf("%s: %s", name, warning)
	}
	r.Changed, r.Result, r.ModuleResults = p.after != p.before, p.result, p.result
	if r.Changed && j.ReturnDocument {
		j.task.AddDiff(name, p.before, p.after)
	} else if r.Changed {
		j.task.AddDiff(name, "", "(changed; return_document is false, so the text is not shown)\n")
	}
}
