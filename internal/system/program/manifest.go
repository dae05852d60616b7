package program

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// maxManifest is the size above which kubelet refuses a manifest.
const maxManifest = 10 << 20

// Manifest is a static pod's file. It has only the fields that we use.
type Manifest struct {
	Path     string `json:"-"`
	Text     string `json:"-"`
	Metadata struct {
		Name, Namespace, UID string
		Annotations          map[string]any
	}
	Spec struct {
		Containers []Container
		Volumes    []struct {
			Name     string
			HostPath struct{ Path, Type string }
		}
	}
}

// Container is one container of a [Manifest].
type Container struct {
	Name, Image, WorkingDir string
	Command, Args           []string
	Env                     []struct {
		Name, Value string
		ValueFrom   any
	}
	VolumeMounts   []struct{ Name, MountPath, SubPath string }
	ReadinessProbe struct{ HTTPGet struct{ Host string } }
}

// ReadManifest reads YAML or JSON. As for kubelet, only the first document counts.
func ReadManifest(path string) (*Manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxManifest+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxManifest {
		return nil, fmt.Errorf("%s is larger than the %d MiB that kubelet reads", path, maxManifest>>20)
	}
	return ParseManifest(path, string(text))
}

// ParseManifest is [ReadManifest] for the text of the file at a path.
func ParseManifest(path, text string) (*Manifest, error) {
	parsed, err := yamldoc.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	manifest := &Manifest{Path: path, Text: text}
	err = json.Unmarshal(parsed.Documents[0].AppendJSON(nil), manifest)
	if misfit, is := errors.AsType[*json.UnmarshalTypeError](err); is && misfit.Field != "" {
		return nil, fmt.Errorf("%s has a %s in %s, which kubelet refuses: correct it, or put it in quotes",
			path, misfit.Value, strings.ToLower(misfit.Field))
	} else if err != nil || len(manifest.Spec.Containers) == 0 {
		return nil, fmt.Errorf("%s is no pod with a container", path)
	}
	return manifest, nil
}

// containerOf returns the index of a program's container, which a sidecar may come before.
func (m *Manifest) containerOf(name string) int {
	return max(0, slices.IndexFunc(m.Spec.Containers, func(c Container) bool {
		return c.Name == name || len(c.Command) > 0 && filepath.Base(c.Command[0]) == name
	}))
}

// ContainerOf returns the container that runs a program, or else the first.
func (m *Manifest) ContainerOf(name string) Container { return m.Spec.Containers[m.containerOf(name)] }

// MountsOf returns a container's mounts.
func (m *Manifest) MountsOf(container Container) (mounts []Mount) {
	for _, wanted := range container.VolumeMounts {
		mount := Mount{Path: filepath.Clean(wanted.MountPath)}
		for _, volume := range m.Spec.Volumes {
			if volume.Name == wanted.Name && volume.HostPath.Path != "" {
				mount.HostPath, mount.Type = filepath.Join(volume.HostPath.Path, wanted.SubPath), volume.HostPath.Type
			}
		}
		mounts = append(mounts, mount)
	}
	return mounts
}

var reference = lazy.Regexp(`\$\$|\$\([^)]*\)`)

// Command returns how kubelet starts a program of this pod that takes only flags, such as etcd or kube-apiserver.
func (m *Manifest) Command(name string) (*Command, error) {
	container := m.ContainerOf(name)
	command := &Command{
		Source: m.Path, Env: map[string]string{}, Dir: container.WorkingDir, Mounts: m.MountsOf(container),
	}
	var filledLater []string // the variables whose values only kubelet knows
	var unknown string
	expand := func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(found string) string {
			if found == "$$" {
				return "$"
			}
			variable := found[2 : len(found)-1]
			if slices.Contains(filledLater, variable) {
				unknown = cmp.Or(unknown, variable)
			} else if value, isSet := command.Env[variable]; isSet {
				return value
			}
			return found
		})
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			command.Env[variable.Name] = expand(variable.Value)
			continue
		}
		filledLater = append(filledLater, variable.Name)
		if strings.HasPrefix(variable.Name, strings.ToUpper(name)+"_") { // etcd reads these in place of flags
			unknown = cmp.Or(unknown, variable.Name)
		}
	}
	words := slices.Concat(container.Command, container.Args)
	for i := range words {
		words[i] = expand(words[i])
	}
	var err error
	switch {
	case unknown != "":
		err = fmt.Errorf("%s takes %s from valueFrom, which only kubelet can fill in: write the value there",
			m.Path, unknown)
	case len(container.Command) > 0 || len(words) > 0 && !isFlag(words[0]):
		command.Flags, err = flagsOf(name, words, m.Path)
	default: // the image names the program
		command.Flags, err = onlyFlags(name, words, 0, m.Path)
	}
	return command, err
}

// WithFlag returns the manifest with one value for a program's flag, in the spelling and the place that the flag has.
// Any repetition of it goes. A flag that the program is not given is not added.
func (m *Manifest) WithFlag(name, flag, value string) (*Manifest, error) {
	command, err := m.Command(name)
	if err != nil {
		return nil, err
	}
	index := m.containerOf(name)
	pathOf := func(word int) yamlpath.Path {
		field := "command"
		if inCommand := len(m.Spec.Containers[index].Command); word >= inCommand {
			field, word = "args", word-inCommand
		}
		return yamlpath.Path{
			{Key: "spec"}, {Key: "containers"}, {Kind: yamlpath.Index, Index: index},
			{Key: field}, {Kind: yamlpath.Index, Index: word},
		}
	}
	var edits []yamledit.Edit
	for i, given := range slices.Backward(command.Flags.Named(flag)) {
		for word := given.Last; i > 0 && word >= given.First; word-- {
			edits = append(edits, yamledit.Edit{Action: yamledit.Remove, Path: pathOf(word)})
		}
		if i == 0 && given.Value != value {
			word := yamldoc.NewString(given.Lead + strings.ReplaceAll(value, "$", "$$"))
			edits = append(edits, yamledit.Edit{Path: pathOf(given.Last), Value: word})
		}
	}
	return m.edited(edits...)
}

// WithAnnotation returns the manifest with an annotation.
func (m *Manifest) WithAnnotation(key, value string) (*Manifest, error) {
	path := yamlpath.Path{{Key: "metadata"}, {Key: "annotations"}, {Key: key}}
	return m.edited(yamledit.Edit{Path: path, Value: yamldoc.NewString(value)})
}

func (m *Manifest) edited(edits ...yamledit.Edit) (*Manifest, error) {
	text, err := yamledit.Rewrite(m.Text, func(*yamldoc.Node) []yamledit.Edit { return edits })
	if err != nil {
		return nil, fmt.Errorf("cannot edit %s: %w", m.Path, err)
	}
	return ParseManifest(m.Path, text)
}
