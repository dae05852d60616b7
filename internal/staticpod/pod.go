package staticpod

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"keelson/internal/clock"
	"keelson/internal/process"
	"keelson/internal/safefile"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

// Annotation holds the time of the last restart.
const Annotation = "keelson.kube/restarted-at"

// Pod is a static pod on this host.
type Pod struct {
	Name  string // of the pod and of its program
	Proc  string // the proc file system
	Clock clock.Clock
	// Edits are made to the manifest with the next restart, in the same write.
	Edits []yamledit.Edit

	manifest  string
	flags     []string
	readiness probe
}

type probe struct{ Host string }

// OpenPod reads a manifest.
func OpenPod(name, manifest string) (*Pod, error) {
	file, err := parse(manifest)
	if err != nil {
		return nil, err
	}
	var pod struct {
		Spec struct {
			Containers []struct {
				Command, Args  []string
				ReadinessProbe struct{ HTTPGet probe }
			}
		}
	}
	if json.Unmarshal(file.Documents[0].AppendJSON(nil), &pod) != nil || len(pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("%s is no pod with a container", manifest)
	}
	container := pod.Spec.Containers[0]
	return &Pod{
		Name: name, Proc: "/proc", Clock: clock.System{}, manifest: manifest,
		flags: slices.Concat(container.Command, container.Args), readiness: container.ReadinessProbe.HTTPGet,
	}, nil
}

func parse(manifest string) (*yamldoc.File, error) {
	text, err := os.ReadFile(manifest)
	if err != nil {
		return nil, err
	}
	file, err := yamldoc.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifest, err)
	}
	return file, nil
}

// Flag returns a flag's value. Of several, the last counts.
func (p *Pod) Flag(name string) string {
	for _, word := range slices.Backward(p.flags) {
		if value, ok := strings.CutPrefix(word, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// Replace restarts the pod, and returns once a new process has taken the old one's place and passes the check.
func (p *Pod) Replace(ctx context.Context, limit time.Duration, check func() error) error {
	before, err := p.Processes()
	if err != nil {
		return err
	}
	if err := p.annotate(); err != nil {
		return err
	}
	err = clock.Await(ctx, p.Clock, limit, func() error {
		now, err := p.Processes()
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(now, func(one process.Process) bool { return slices.Contains(before, one) }):
			return errors.New("the old process is still running, so check that kubelet is")
		case len(now) == 0:
			return errors.New("no process has started, so see kubelet's log")
		}
		return check()
	})
	if err != nil {
		return fmt.Errorf("no new %s was ready within %s: %w", p.Name, limit, err)
	}
	return nil
}

// Processes returns those that run the pod's program with its files.
func (p *Pod) Processes() ([]process.Process, error) {
	const kernelsLimit = 15
	name := p.Name[:min(len(p.Name), kernelsLimit)]
	all, err := process.List(p.Proc)
	return slices.DeleteFunc(all, func(one process.Process) bool { return one.Name != name || p.isNamesake(one) }), err
}

func (p *Pod) annotate() error {
	unlock, err := safefile.Lock(p.manifest)
	if err != nil {
		return err
	}
	defer unlock()
	file, err := parse(p.manifest)
	if err != nil {
		return err
	}
	editor := yamledit.New(file, 0)
	for _, edit := range p.Edits {
		if _, err := editor.Apply(edit); err != nil {
			return fmt.Errorf("%s: %w", p.manifest, err)
		}
	}
	_, err = editor.Apply(yamledit.Edit{
		Path:  yamlpath.Path{{Key: "metadata"}, {Key: "annotations"}, {Key: Annotation}},
		Value: yamldoc.NewString(p.Clock.Now().UTC().Format(time.RFC3339Nano)),
	})
	if err != nil {
		return fmt.Errorf("%s: %w", p.manifest, err)
	}
	text, err := yamlsplice.Splice(file, 0, editor.Root)
	if err != nil {
		return fmt.Errorf("%s: %w", p.manifest, err)
	}
	return safefile.Write(p.manifest, []byte(text), safefile.Options{})
}
