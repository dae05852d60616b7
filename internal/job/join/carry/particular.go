package carry

import (
	"net"
	"regexp"
	"slices"
	"strings"

	"keelson/internal/base/pki"
)

// keepParticular takes back what is about the peer and not about the new host: a certificate for it, that
// certificate's key, and a text with its address.
func (g *gathering) keepParticular() {
	keep := func(path, reason string) {
		g.items[path].Obstacle, g.items[path].Digest = reason, ""
		delete(g.contents, path)
	}
	var ownKeys []string
	for path, content := range g.contents {
		blocks, _ := pki.Decode(content)
		if chain := pki.Parse(blocks); len(chain) > 0 && !chain[0].IsCA {
			names := append(pki.Names(chain[0]), strings.TrimPrefix(chain[0].Subject.CommonName, "system:node:"))
			for _, name := range chain[0].DNSNames { // cp1.example.org is a name of cp1's
				label, _, _ := strings.Cut(strings.ToLower(name), ".")
				names = append(names, label)
			}
			if g.isOnlyPeers(func(name string) bool { return slices.Contains(names, strings.ToLower(name)) }) {
				ownKeys = append(ownKeys, pki.KeyIDOf(chain[0]))
				keep(path, "it is a certificate for "+g.Name)
			}
		} else if g.isOnlyPeers(func(name string) bool { return hasAddress(content, name) }) {
			keep(path, "it has the address of "+g.Name)
		}
	}
	for path, content := range g.contents {
		if _, key := pki.Decode(content); key != nil && slices.Contains(ownKeys, pki.KeyID(key.Public())) {
			keep(path, "it is the key of a certificate for "+g.Name)
		}
	}
}

func (g *gathering) isOnlyPeers(isNamed func(name string) bool) bool {
	isGivenAndNamed := func(name string) bool { return name != "" && isNamed(name) }
	return slices.ContainsFunc(g.Names, isGivenAndNamed) && !slices.ContainsFunc(g.taker.Names, isGivenAndNamed)
}

func hasAddress(content []byte, address string) bool {
	if ip := net.ParseIP(address); ip == nil || ip.IsLoopback() || ip.IsUnspecified() {
		return false
	}
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(address) + `\b`).Match(content)
}
