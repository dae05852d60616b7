package carry

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/program"
	"keelson/internal/system/staticpod"
)

// maxFile is far above any configuration. What is larger would burden the controller, and is probably data.
const maxFile = 4 << 20

// Peer is the control-plane host that gives.
type Peer struct {
	Name   string
	Names  []string // its host names and addresses
	Layout kubeadm.Layout
	Config *kubeadm.ClusterConfiguration
}

// Taker is the host that joins.
type Taker struct {
	Names []string
	Lacks []string // from [Lacking]
}

type gathering struct {
	Peer
	taker    Taker
	skipped  []string
	items    map[string]*Item
	contents Contents
}

func newGathering(peer Peer, taker Taker) *gathering {
	return &gathering{peer, taker, kubeadmsOwn(peer.Layout, peer.Config), map[string]*Item{}, Contents{}}
}

// Needs returns what the cluster's configuration asks of this very host, for a join that has no peer to ask.
func Needs(layout kubeadm.Layout, config *kubeadm.ClusterConfiguration) Offer {
	g := newGathering(Peer{Layout: layout, Config: config}, Taker{})
	for _, name := range g.programs() {
		g.addProgram(name, config.Extras(name))
	}
	offer := g.offer()
	offer.Withhold("no control-plane host was there to give it")
	return offer
}

// Gather reads both the cluster's configuration, from which kubeadm writes the new host's manifests, and the peer's
// own manifests, which show what patches add.
func (p Peer) Gather(taker Taker) (Offer, Contents, error) {
	g := newGathering(p, taker)
	var handMade []string
	for _, name := range g.programs() {
		configured := p.Config.Extras(name)
		g.addProgram(name, configured)
		pod, err := staticpod.OpenPod(name, p.Layout.Manifest(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Offer{}, nil, err
		}
		// kubespray has each API server name its own host's pair, and the join finds the new host's.
		pod.Flags = slices.DeleteFunc(pod.Flags, func(flag program.Flag) bool {
			return slices.Contains([]string{"etcd-cafile", "etcd-certfile", "etcd-keyfile"}, flag.Name)
		})
		for _, flag := range append(g.addProgram(name, &pod.Command), encryptionFlag) {
			if configured.Flags.Get(flag) != pod.Flag(flag) && !slices.Contains(handMade, flagOf(name, flag)) {
				handMade = append(handMade, flagOf(name, flag))
			}
		}
	}
	if err := g.addOtherPods(); err != nil {
		return Offer{}, nil, err
	}
	g.keepParticular()
	offer := g.offer()
	offer.HandMade = handMade
	return offer, g.contents, nil
}

func flagOf(program, flag string) string { return program + "'s --" + flag }

func (g *gathering) programs() []string {
	if g.Config.IsStacked() {
		return append(kubeadm.ControlPlanePods(), "etcd")
	}
	return kubeadm.ControlPlanePods()
}

// isOutput reports whether a flag names a folder, or a file that the program writes.
func isOutput(flag string) bool {
	return strings.HasSuffix(flag, "-dir") || slices.Contains([]string{"audit-log-path", "log-file", "log-outputs"}, flag)
}

// addProgram returns the flags that name a file to carry. Only a path under a mount can be a file of the host's,
// which leaves out such values as --etcd-prefix=/registry.
func (g *gathering) addProgram(name string, command *program.Command) (naming []string) {
	var logs []string
	for _, flag := range command.Flags {
		// --tls-sni-cert-key has CERTIFICATE,KEY:NAMES.
		for _, word := range strings.FieldsFunc(flag.Value, func(r rune) bool { return r == ',' || r == ':' }) {
			path, isMounted := command.OnHost(word)
			switch {
			case !filepath.IsAbs(word) || !isMounted || slices.Contains(g.skipped, path):
			case !isOutput(flag.Name):
				g.addSetting(command, word, flagOf(name, flag.Name), flag.Name == encryptionFlag)
				naming = append(naming, flag.Name)
			case !strings.HasSuffix(flag.Name, "-dir"):
				logs = append(logs, path)
			}
		}
	}
	for _, mount := range command.Mounts {
		if slices.Contains(logs, mount.HostPath) {
			g.add(mount.HostPath, Log, "a mount of "+name)
		} else {
			g.addMount(name, mount)
		}
	}
	return slices.Compact(naming)
}

func (g *gathering) addMount(pod string, mount program.Mount) {
	info, err := os.Stat(mount.HostPath)
	switch neededBy := "a mount of " + pod; {
	case mount.HostPath == "" || slices.Contains(g.skipped, mount.HostPath):
	case mount.Type == "File" || err == nil && info.Mode().IsRegular():
		g.add(mount.HostPath, File, neededBy)
	case mount.Type == "Directory" || mount.Type == "" && (err != nil || info.IsDir()):
		g.add(mount.HostPath, Folder, neededBy)
	}
}

// addOtherPods gives a pod such as kube-vip its mounts, if the new host has that pod too.
func (g *gathering) addOtherPods() error {
	pods, err := staticpod.All(g.Layout.ManifestDir())
	for _, pod := range pods {
		for _, mount := range pod.Mounts {
			if slices.Contains(g.taker.Lacks, mount.HostPath) {
				g.addMount(pod.Name, mount)
			}
		}
	}
	return err
}

// addSetting adds the file that a program finds at a path, and those that it names in turn.
func (g *gathering) addSetting(command *program.Command, inPod, neededBy string, holdsKeys bool) {
	path, _ := command.OnHost(inPod)
	item := g.add(path, File, neededBy)
	if item.HoldsKeys = item.HoldsKeys || holdsKeys; item.IsSetting {
		return
	}
	item.IsSetting = true
	for _, named := range referencesIn(g.contents[path], filepath.Dir(inPod)) {
		onHost, isMounted := command.OnHost(named.path)
		info, err := os.Stat(onHost)
		switch {
		case !isMounted || slices.Contains(g.skipped, onHost):
		case named.isSocket && holdsKeys:
			g.add(onHost, Socket, path).Obstacle = "it is the socket of a KMS plugin, which has to run on each host"
		case named.isSurelyFile || err == nil && info.Mode().IsRegular():
			g.addSetting(command, named.path, path, false)
		}
	}
}

// add keeps the first reason for a path, unless that took a file for a folder.
func (g *gathering) add(path string, kind Kind, neededBy string) *Item {
	if known := g.items[path]; known != nil && (known.Kind != Folder || kind == Folder) {
		known.NeededBy = cmp.Or(known.NeededBy, neededBy)
		return known
	}
	item := &Item{Path: path, Kind: kind, NeededBy: neededBy}
	g.items[path] = item
	if parent := filepath.Dir(path); parent != filepath.Dir(parent) {
		g.add(parent, Folder, "") // its mode may be all that guards the file
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() == (kind == Folder) {
		item.Attributes = attributesOf(info)
	}
	switch {
	case kind != File:
	case err != nil || !info.Mode().IsRegular():
		item.Obstacle = g.Name + " has no such file either"
	case info.Size() > maxFile:
		item.Obstacle = fmt.Sprintf("it is larger than %d MiB", maxFile>>20)
	default:
		content, err := os.ReadFile(path)
		if err != nil {
			item.Obstacle = g.Name + " cannot read it: " + err.Error()
			break
		}
		g.contents[path], item.Digest = content, digest(content)
	}
	return item
}

// digest is the same for a file that was saved with other line ends.
func digest(content []byte) string {
	return pki.Digest([]byte(strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))))
}

// attributesOf prefers names, since a number may be someone else's on the other host.
func attributesOf(info fs.FileInfo) safefile.Attributes {
	attributes := safefile.Of(info)
	if owner, err := user.LookupId(attributes.Owner); err == nil {
		attributes.Owner = owner.Username
	}
	if group, err := user.LookupGroupId(attributes.Group); err == nil {
		attributes.Group = group.Name
	}
	return attributes
}

// offer has a folder before what is in it.
func (g *gathering) offer() Offer {
	offer := Offer{Peer: g.Name, Made: g.skipped}
	for _, path := range slices.Sorted(maps.Keys(g.items)) {
		offer.Items = append(offer.Items, *g.items[path])
	}
	return offer
}
