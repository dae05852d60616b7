package staticpod

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/clock"
	"keelson/internal/system/program"
)

// file is one file of the folder of manifests.
type file struct {
	path     string
	manifest *program.Manifest // nil when kubelet could not use it either
	problem  error
}

// stem returns "etcd" for etcd.yaml, etcd.yml.bak and .parked-etcd.yaml.
func (f file) stem() string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(f.path), parkedPrefix), ".")
	return stem
}

// pod returns the name of the file's pod. One outside kube-system is not the control plane's, whatever it is called.
func (f file) pod() string {
	if f.manifest == nil {
		return f.stem()
	}
	name := cmp.Or(f.manifest.Metadata.Name, f.stem())
	if namespace := f.manifest.Metadata.Namespace; namespace != "" && namespace != "kube-system" {
		return namespace + "/" + name
	}
	return name
}

// holds goes by what the manifest says: the pod's name, or else the program in a file of the usual name.
func (f file) holds(name string) bool {
	if f.manifest == nil || f.pod() == name {
		return f.pod() == name
	}
	return f.stem() == name && !strings.Contains(f.pod(), "/") &&
		slices.ContainsFunc(f.manifest.ContainerOf(name).Command, func(word string) bool {
			return filepath.Base(word) == name
		})
}

// isRun is kubelet's rule: any name that does not begin with a dot.
func isRun(name string) bool { return !strings.HasPrefix(name, ".") }

func readFolder(dir string, isWanted func(name string) bool) (files []file, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		one := file{path: filepath.Join(dir, entry.Name())}
		if info, err := os.Stat(one.path); err == nil && info.Mode().IsRegular() && isWanted(entry.Name()) {
			one.manifest, one.problem = program.ReadManifest(one.path)
			files = append(files, one)
		}
	}
	return files, err
}

// podIn makes one pod of the files that hold it. The usual name for a manifest wins over any other.
func podIn(files []file, name, usualPath string) (*Pod, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f file) bool { return f.path != usualPath && !f.holds(name) })
	rank := func(f file) int {
		if f.path == usualPath {
			return 4
		}
		return slices.Index([]string{name + ".json", name + ".yml", name + ".yaml"}, filepath.Base(f.path))
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(rank(b), rank(a)) })
	if len(files) == 0 {
		return nil, &fs.PathError{Op: "open", Path: usualPath, Err: fs.ErrNotExist}
	} else if files[0].problem != nil {
		return nil, files[0].problem
	}
	own := files[0].manifest
	pod := &Pod{Name: name, Manifest: own, Proc: "/proc", Clock: clock.System{}}
	pod.Command = program.Command{Source: own.Path, Mounts: own.MountsOf(own.ContainerOf(name))}
	for _, other := range files[1:] {
		if other.problem == nil {
			pod.Strays = append(pod.Strays, other.path)
		}
	}
	return pod, nil
}

// OpenPod finds the pod of a program that takes only flags, and reads them. It looks in the whole folder of the
// manifest's usual path. The error for a host that has no such pod wraps [fs.ErrNotExist].
func OpenPod(name, usualPath string) (*Pod, error) { return open(name, usualPath, isRun) }

func open(name, usualPath string, isWanted func(name string) bool) (*Pod, error) {
	if usualPath == "" {
		return nil, fs.ErrNotExist
	}
	files, err := readFolder(filepath.Dir(usualPath), isWanted)
	if err != nil {
		return nil, err
	}
	pod, err := podIn(files, name, filepath.Clean(usualPath))
	if err != nil {
		return nil, err
	}
	command, err := pod.Manifest.Command(name)
	if err != nil {
		return nil, err
	}
	pod.Command = *command
	return pod, nil
}

// All returns every pod that kubelet can run from a folder, with its mounts and without its flags.
func All(dir string) (pods []*Pod, err error) {
	files, err := readFolder(dir, isRun)
	for _, one := range files {
		isKnown := func(pod *Pod) bool { return pod.Name == one.pod() }
		if pod, unusable := podIn(files, one.pod(), ""); unusable == nil && !slices.ContainsFunc(pods, isKnown) {
			pods = append(pods, pod)
		}
	}
	return pods, err
}

// Named returns one of [All].
func Named(dir, name string) (*Pod, error) {
	files, err := readFolder(dir, isRun)
	if err != nil {
		return nil, err
	}
	return podIn(files, name, filepath.Join(dir, name+".yaml"))
}

// Mounting returns those of [All] that mount a file singly, as kube-vip does admin.conf. Such a mount keeps the old
// file after a rename, and the program would not look for a new one anyway.
func Mounting(pods []*Pod, path string) []*Pod {
	file, err := os.Stat(path)
	return slices.DeleteFunc(slices.Clone(pods), func(pod *Pod) bool {
		return err != nil || !slices.ContainsFunc(pod.Mounts, func(mount program.Mount) bool {
			mounted, err := os.Stat(mount.HostPath)
			return err == nil && os.SameFile(file, mounted)
		})
	})
}

// Files returns the paths of all the files that hold a pod, whether or not they can be read.
func Files(dir, name string) (paths []string, err error) {
	files, err := readFolder(dir, isRun)
	for _, one := range files {
		if one.holds(name) {
			paths = append(paths, one.path)
		}
	}
	return paths, err
}
