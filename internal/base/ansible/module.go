// Package ansible speaks Ansible's binary module protocol: one JSON object of
// arguments in, one JSON object out.
//
// A module is a [Spec], a struct of arguments, a struct of results and a function:
//
//	type args struct {
//		Src   ansible.Path `arg:"src,required" aliases:"path" doc:"The file."`
//		State string       `arg:"state" default:"present" choices:"present,absent" doc:"..."`
//		Index *int         `arg:"index" excludes:"value" doc:"..."`
//		Token string       `arg:"token,secret" doc:"..."`
//	}
//	type result struct {
//		Changed bool   `json:"changed"`
//		Backup  string `json:"backup_file,omitempty" returned:"when one was made" doc:"..."`
//	}
//	var Module = ansible.Define(spec, func(*ansible.Task, *args) (result, error) { ... })
//
// Validation, coercion, masking, flags, --help and the ansible-doc page all come
// from those tags. An argument may be a string, [Path], bool, int, a slice, a map
// with string keys, a struct of nested options, a [json.Unmarshaler], or a pointer to
// one of these, which stays nil when the argument is absent. Null counts as absent,
// except in a [json.RawMessage], which holds the argument's text as it came. The options
// of an embedded struct are its parent's. An argument marked "internal" is how a role's
// plugin talks to its module: it has no flag and no documentation. So is a result
// field with no doc tag.
//
// Ansible runs a binary module for real under --check, so honouring [Task.Check]
// is each module's job.
package ansible

import (
	"fmt"
	"reflect"
	"slices"
)

// Spec is what a module declares besides its arguments and results.
type Spec struct {
	Name        string
	Summary     string
	Description []string // paragraphs
	Notes       []string
	Examples    string // YAML: a list of tasks
}

// Module is one runnable module.
type Module struct {
	Spec
	args, result reflect.Type
	run          func(task *Task, args any) (any, error)
}

// Define makes a module. When run returns an error the task fails with that
// message, and the result returned beside it is still reported.
func Define[A, R any](spec Spec, run func(*Task, *A) (R, error)) *Module {
	return &Module{
		Spec:   spec,
		args:   reflect.TypeFor[A](),
		result: reflect.TypeFor[R](),
		run:    func(task *Task, args any) (any, error) { return run(task, args.(*A)) },
	}
}

// Path is a string in which "~" and environment variables are expanded.
type Path string

// Task is one run of a module. It is not safe for concurrent use.
type Task struct {
	Check bool // predict, and change nothing
	Diff  bool // the user wants to see differences

	warnings []string
	diffs    []Diff
	secrets  []string
	verbatim map[string][][]byte
}

// Diff is one before-and-after pair of texts, which Ansible shows as a unified diff.
type Diff struct {
	BeforeHeader string `json:"before_header,omitempty"`
	AfterHeader  string `json:"after_header,omitempty"`
	Before       string `json:"before"`
	After        string `json:"after"`
}

// Warnf adds a warning to the result, unless it has that one already.
func (t *Task) Warnf(format string, a ...any) {
	if warning := fmt.Sprintf(format, a...); !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

// AddDiff records a change of what name names, if the user asked for diffs.
func (t *Task) AddDiff(name, before, after string) {
	if t.Diff && before != after {
		t.diffs = append(t.diffs, Diff{BeforeHeader: name, AfterHeader: name, Before: before, After: after})
	}
}

// TakeDiffs removes the diffs from the result, for a caller that shows them elsewhere.
func (t *Task) TakeDiffs() (diffs []Diff) {
	diffs, t.diffs = t.diffs, nil
	return diffs
}

// ReturnVerbatim gives a field of the result its value: one line of valid JSON, in pieces that split no string.
// It is for a large value, which encoding with the rest of the result would copy several times.
func (t *Task) ReturnVerbatim(field string, pieces ...[]byte) {
	if t.verbatim == nil {
		t.verbatim = map[string][][]byte{}
	}
	t.verbatim[field] = pieces
}

// Mask hides a secret in everything the task prints. Secret arguments are masked already.
func (t *Task) Mask(secret string) {
	if secret != "" {
		t.secrets = append(t.secrets, secret)
	}
}
