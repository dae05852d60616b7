// Package etcdcerts keeps a cluster's etcd certificates right, in kubespray's layout.
//
// A run has four steps, and a single directory is the same with one host.
//
//  1. Each host is inspected ([Directory.Inspect]), which reveals nothing secret.
//  2. From all the inspections [NewPlan], a pure function, decides every change.
//  3. One member, the issuer, gathers the keys that it lacks ([Directory.ReadKeys]), signs what is new,
//     and packs a [Bundle] for each host ([Directory.Issue]).
//  4. Each host holds its bundle against the [Evidence], and installs it ([Directory.Install]).
package etcdcerts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/base/pki"
)

// A pair's name, such as "ca" or "node-w1", stands for its two files.
const (
	caPair   = "ca"
	nextPair = "ca-next" // exists only during a rotation, and marks it
	// givenPair stands for the user's own CA, which lives elsewhere. No file can have this name.
	givenPair = "/given"
)

// retiredPrefix begins the names under which a replaced CA is kept.
const retiredPrefix = "ca-old-"

// caName is the common name of a CA that kubespray or this package made.
const caName = "etcd-ca"

func certFile(pair string) string { return pair + ".pem" }
func keyFile(pair string) string  { return pair + "-key.pem" }

func isKeyFile(name string) bool { return strings.HasSuffix(name, "-key.pem") }

func pairOf(name string) string { return strings.TrimSuffix(strings.TrimSuffix(name, ".pem"), "-key") }

// CAFile returns the name of the CA's certificate, which every host has.
func CAFile() string { return certFile(caPair) }

// NodeFile returns the name of a host's client certificate.
func NodeFile(host string) string { return certFile(pairName("node", host)) }

var leafFile = lazy.Regexp(`^(member|admin|node|client)-[^/]+\.pem$`)

// isLeafFile reports whether a name is of a certificate that a CA issues, or of its key.
func isLeafFile(name string) bool { return leafFile().MatchString(name) }

// hasOurName says nothing of whose the file is; see [Evidence].
func hasOurName(name string) bool {
	return isLeafFile(name) || strings.HasSuffix(name, ".pem") && (pairOf(name) == caPair || pairOf(name) == nextPair)
}

func pairName(kind, host string) string {
	const room = 255 - len("member--key.pem") // a file name's limit
	if len(host) > room {
		host = strings.ToValidUTF8(host[:room-17], "") + "-" + pki.Digest([]byte(host))[:16]
	}
	return kind + "-" + host
}

// Member is an etcd member.
type Member struct {
	Name  string
	Names []string // its addresses, and any further DNS names
	// Unaddressed says that Names may be incomplete, so that a new certificate could cut the member off.
	Unaddressed bool
}

// leaf is a certificate that the cluster should have.
type leaf struct {
	pair, host  string
	profile     pki.Profile
	unaddressed bool
}

func newLeaf(kind, host string) leaf {
	return leaf{pair: pairName(kind, host), host: host, profile: pki.Profile{CommonName: commonName(kind, host)}}
}

func commonName(kind, host string) string {
	short, _, _ := strings.Cut(host, ".")
	name := []rune("etcd-" + kind + "-" + short)
	const limit = 64 // X.509's
	return string(name[:min(len(name), limit)])
}

func (r *Request) leaves() ([]leaf, error) {
	var leaves []leaf
	for _, member := range r.Members {
		server := newLeaf("member", member.Name)
		server.profile.Server, server.unaddressed = true, member.Unaddressed
		// An inventory name is only a label, and need not be a name that TLS can check.
		if name, ok := pki.CanonicalName(member.Name); ok {
			server.profile.Names = []string{name}
		}
		for _, given := range slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, member.Names, r.SharedNames) {
			name, ok := pki.CanonicalName(given)
			if !ok || pki.IsMistypedAddress(given) {
				return nil, fmt.Errorf("%q cannot go into the certificate of %s: give an IP address, or a DNS name in ASCII",
					given, member.Name)
			}
			server.profile.Names = append(server.profile.Names, name)
		}
		for _, name := range r.DropNames {
			if slices.Contains(server.profile.Names, name) {
				return nil, fmt.Errorf("%s is to be dropped, and %s needs it by the inventory or the further names: "+
					"take it out of one of them", name, member.Name)
			}
		}
		slices.Sort(server.profile.Names)
		server.profile.Names = slices.Compact(server.profile.Names)
		leaves = append(leaves, server, newLeaf("admin", member.Name))
	}
	for _, node := range r.Nodes {
		leaves = append(leaves, newLeaf("node", node))
	}
	leaves = append(leaves, r.clientLeaves()...)
	owners := map[string]string{}
	for _, l := range leaves {
		if l.host == "" || strings.ContainsFunc(l.host, func(r rune) bool { return r == '/' || r < ' ' }) {
			return nil, fmt.Errorf("the host name %q cannot be part of a file name in the certificate directory: "+
				"rename the host", l.host)
		}
		for _, file := range []string{certFile(l.pair), keyFile(l.pair)} {
			if other, taken := owners[file]; taken {
				return nil, fmt.Errorf("the hosts %q and %q would share the file %s: rename one, or list it once",
					other, l.host, file)
			}
			owners[file] = l.host
		}
	}
	return leaves, nil
}

// WantWhatIsThere takes the members and nodes from the names of the files, for a report that was given none.
func (r *Request) WantWhatIsThere() {
	for _, inspected := range r.Hosts {
		for _, file := range slices.Sorted(maps.Keys(inspected.Files)) {
			kind, host, _ := strings.Cut(strings.TrimSuffix(file, ".pem"), "-")
			switch {
			case isKeyFile(file) || inspected.Files[file].isLink():
			case kind == "member":
				r.Members = append(r.Members, Member{Name: host})
			case kind == "node":
				r.Nodes = append(r.Nodes, host)
			case kind == clientKind:
				r.Clients = append(r.Clients, Client{Name: host})
			}
		}
	}
}
