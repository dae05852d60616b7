package etcdcerts

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/pki"
)

// Usage is what a host's programs show of the cluster that is. The inventory may be wrong, or a part of the whole.
type Usage struct {
	Serves  map[string][]string `json:"serves,omitempty"` // its member's addresses, by the file that it shows there
	Peers   []string            `json:"peers,omitempty"`  // the members that its member's settings name
	CAFiles []string            `json:"cas,omitempty"`    // those in which etcd or kube-apiserver has etcd's CA
	Holders []Holder            `json:"holders,omitempty"`
}

// NotePeers takes the entries, as NAME=URL, of a member's initial cluster.
func (u *Usage) NotePeers(entries ...string) {
	for _, entry := range entries {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(u.Peers, name) {
			u.Peers = append(u.Peers, name)
		}
	}
}

// NoteServed takes an address at which a member shows the certificate in a file.
func (u *Usage) NoteServed(d Directory, path, address string) {
	address, isName := pki.CanonicalName(address)
	if name := filepath.Base(path); isName && d.holds(path) && !slices.Contains(u.Serves[name], address) {
		if u.Serves == nil {
			u.Serves = map[string][]string{}
		}
		u.Serves[name] = append(u.Serves[name], address)
	}
}

// NoteCAFile takes a file in which a program looks for etcd's CA, if it finds one there.
func (u *Usage) NoteCAFile(path string) {
	if text, _, _ := readFile(path); describe(text).cert() != nil && !slices.Contains(u.CAFiles, path) {
		u.CAFiles = append(u.CAFiles, path)
	}
}

// holds reports whether a path leads into the directory.
func (d Directory) holds(path string) bool {
	own, missing := os.Stat(d.Path)
	parent, err := os.Stat(filepath.Dir(path))
	return filepath.IsAbs(path) && missing == nil && err == nil && os.SameFile(own, parent)
}

func (u *Usage) servesAt(address string) bool {
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(u.Serves))...), address)
}

// servedWith returns the addresses at which any member shows a pair.
func (p *planner) servedWith(pair string) (addresses []string) {
	for _, member := range p.members {
		addresses = append(addresses, p.Hosts[member].Serves[certFile(pair)]...)
	}
	return addresses
}

func (p *planner) refuseDroppingServed() error {
	for _, member := range p.members {
		if i := slices.IndexFunc(p.DropNames, p.Hosts[member].servesAt); i >= 0 {
			return fmt.Errorf("%s is to be dropped, and etcd on %s still serves at it, so nothing was written: "+
				"run without etcd_certs_drop_names until keelson.kube.etcd_members has moved that member",
				p.DropNames[i], member)
		}
	}
	return nil
}

// refuseSwappedAddresses keeps a rotation from restarting one member while it watches another.
func (p *planner) refuseSwappedAddresses() error {
	var mistakes []string
	for _, member := range p.Members {
		for _, given := range member.Names {
			address, _ := pki.CanonicalName(given)
			owners := slices.DeleteFunc(slices.Clone(p.members), func(m string) bool { return !p.Hosts[m].servesAt(address) })
			if len(owners) > 0 && !slices.Contains(owners, member.Name) {
				mistakes = append(mistakes, fmt.Sprintf("the inventory gives %s the address %s, at which %s serves",
					member.Name, address, owners[0]))
			}
		}
	}
	if len(mistakes) == 0 {
		return nil
	}
	return fmt.Errorf("%s. Nothing was written: correct those hosts' ip, access_ip or etcd_access_address",
		strings.Join(slices.Compact(mistakes), "; "))
}
