package carry

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/safefile"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/program"
	"keelson/internal/system/staticpod"
)

// Step is one change on the joining host.
type Step struct {
	Description string // empty for a folder that only leads to a file
	Copies      string // the path of a file that comes from the peer
	Apply       func(Contents) error
}

// Plan is what a joining host has to do before its kubelet starts.
type Plan struct {
	Steps    []Step
	Warnings []string

	refusals []string
}

// Lacking returns what the host's own manifests mount, and it does not have.
func Lacking(layout kubeadm.Layout) (paths []string, err error) {
	pods, err := staticpod.All(layout.ManifestDir())
	for _, pod := range pods {
		for _, mount := range pod.Mounts {
			if mount.HostPath != "" && isVacant(mount.HostPath) {
				paths = append(paths, mount.HostPath)
			}
		}
	}
	return paths, err
}

// isVacant counts an empty folder too, which is what a runtime makes of a missing file.
func isVacant(path string) bool {
	entries, err := os.ReadDir(path)
	return errors.Is(err, os.ErrNotExist) || err == nil && len(entries) == 0
}

// Prepare changes nothing. Its error names every file that the host needs and cannot get.
func Prepare(layout kubeadm.Layout, offer Offer, patchesDir string) (Plan, error) {
	pods, err := staticpod.All(layout.ManifestDir())
	if err != nil {
		return Plan{}, err
	}
	var p Plan
	for _, item := range offer.Items {
		switch _, err := os.Stat(item.Path); {
		case item.Kind == File:
			p.planFile(item, offer.Peer)
		case !errors.Is(err, os.ErrNotExist):
		case item.Kind == Socket && !isProvided(item.Path, pods):
			p.refuse(item, item.Obstacle)
		case item.Kind == Folder:
			p.add(item, "make the folder", func(Contents) error { return makeFolder(item) })
		case item.Kind == Log:
			p.add(item, "make the empty file", func(Contents) error { return writeFile(item, nil) })
		}
	}
	p.planOwnPods(layout, pods, offer)
	p.noteHandMade(offer, readPatches(patchesDir))
	if p.refusals != nil {
		return Plan{}, errors.New("this host's control plane would not work, so the host was left alone:\n" +
			strings.Join(p.refusals, "\n"))
	}
	return p, nil
}

func (p *Plan) add(item Item, verb string, apply func(Contents) error) {
	step := Step{Apply: apply}
	if item.Kind == File {
		step.Copies = item.Path
	}
	if item.NeededBy != "" {
		step.Description = fmt.Sprintf("%s %s, for %s", verb, item.Path, item.NeededBy)
	}
	p.Steps = append(p.Steps, step)
}

func (p *Plan) refuse(item Item, reason string) {
	p.refusals = append(p.refusals, fmt.Sprintf("%s is needed for %s, and %s: put this host's own there, and run again",
		item.Path, item.NeededBy, reason))
}

func (p *Plan) planFile(item Item, peer string) {
	if isVacant(item.Path) && item.Obstacle != "" {
		p.refuse(item, item.Obstacle)
		return
	} else if isVacant(item.Path) {
		p.add(item, "copy "+peer+"'s", func(contents Contents) error {
			content, isThere := contents[item.Path]
			if !isThere {
				return fmt.Errorf("%s did not send %s: run again", peer, item.Path)
			}
			return writeFile(item, content)
		})
		return
	}
	switch own, err := os.ReadFile(item.Path); {
	case err != nil:
		p.refuse(item, "it cannot be read here ("+err.Error()+")")
	case item.Digest == "" || item.Digest == digest(own):
	case item.HoldsKeys:
		p.refusals = append(p.refusals, fmt.Sprintf("%s differs from %s's, so the two might not read each other's "+
			"Secrets: move it away to get that one, and run again", item.Path, peer))
	case item.IsSetting:
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s differs from %s's, and was kept.", item.Path, peer))
	}
}

// isProvided reports whether a pod other than the API server mounts a socket's folder.
func isProvided(socket string, pods []*staticpod.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *staticpod.Pod) bool {
		return pod.Name != "kube-apiserver" && slices.ContainsFunc(pod.Mounts, func(mount program.Mount) bool {
			return mount.HostPath == filepath.Dir(socket)
		})
	})
}

// planOwnPods sees to the mounts of the pods that are on the host already, such as kube-vip.
func (p *Plan) planOwnPods(layout kubeadm.Layout, pods []*staticpod.Pod, offer Offer) {
	for _, pod := range pods {
		for _, mount := range pod.Mounts {
			item := Item{Path: mount.HostPath, NeededBy: "a mount of " + pod.Name}
			info, err := os.Lstat(item.Path)
			switch isOffered := slices.ContainsFunc(offer.Items, func(o Item) bool { return o.Path == item.Path }); {
			case isOffered || !isVacant(item.Path) || err == nil && !info.IsDir():
			case item.Path == layout.SuperAdminConf():
				// Only the first host gets one from kubeadm. It is needed while admin.conf has no rights yet.
				p.add(item, "link admin.conf as", func(Contents) error { return link(item.Path, "admin.conf") })
			case slices.Contains(append(layout.ControlPlaneKubeconfigs(), layout.KubeletConf()), item.Path):
				if err == nil {
					p.add(item, "remove the empty folder", func(Contents) error { return removeFolder(item.Path) })
				}
			case mount.Type == "File" && !slices.Contains(offer.Made, item.Path):
				p.refuse(item, "no control-plane host has it")
			}
		}
	}
}

// readPatches returns the text of all of kubeadm's patches. A folder that cannot be read is kubeadm's to name.
func readPatches(dir string) (all string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		all += string(text)
	}
	return all
}

// noteHandMade refuses an API server that could not read the Secrets, or would write some that its peers cannot.
func (p *Plan) noteHandMade(offer Offer, patches string) {
	for _, flag := range offer.HandMade {
		text := fmt.Sprintf("%s is not the same in a manifest of %s as in the ConfigMap kubeadm-config, from which "+
			"kubeadm gives it to a host that joins", flag, offer.Peer)
		switch _, name, _ := strings.Cut(flag, "--"); {
		case strings.Contains(patches, "--"+name):
		case name == encryptionFlag:
			p.refusals = append(p.refusals, text+": correct extraArgs there, and run again")
		default:
			p.Warnings = append(p.Warnings, text+".")
		}
	}
}

// ownAttributes leaves to root what belongs to a user or a group that this host does not have.
func ownAttributes(item Item) safefile.Attributes {
	attributes := item.Attributes
	if _, err := (safefile.Attributes{Owner: attributes.Owner}).Numeric(); err != nil {
		attributes.Owner = ""
	}
	if _, err := (safefile.Attributes{Group: attributes.Group}).Numeric(); err != nil {
		attributes.Group = ""
	}
	return attributes
}

func makeFolder(item Item) error {
	if err := os.MkdirAll(item.Path, 0o755); err != nil {
		return err
	}
	_, err := ownAttributes(item).Enforce(item.Path, false)
	return err
}

// removeFolder removes only an empty folder.
func removeFolder(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return os.Remove(path)
	}
	return nil
}

func writeFile(item Item, content []byte) error {
	if err := removeFolder(item.Path); err != nil {
		return err
	}
	return safefile.Write(item.Path, content, safefile.Options{Attributes: ownAttributes(item), NewMode: 0o600})
}

func link(path, target string) error {
	if err := removeFolder(path); err != nil {
		return err
	}
	return safefile.Symlink(path, target)
}
