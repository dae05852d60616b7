package etcdcerts

import (
	"fmt"
	"maps"
	"slices"

	"keelson/internal/base/parallel"
)

// KeyFiles says which file holds each of some keys, by key ID.
type KeyFiles map[string]string

// Keyring holds the text of private keys, by key ID.
type Keyring map[string][]byte

// ReadKeys reads keys, and checks that each is still the one that was inspected.
func (d Directory) ReadKeys(files KeyFiles) (Keyring, error) {
	ids := slices.Collect(maps.Keys(files))
	texts, err := parallel.Map(ids, func(id string) ([]byte, error) {
		if !hasOurName(files[id]) && files[id] != keyFile(givenPair) {
			return nil, fmt.Errorf("%q is no file of the certificate directory", files[id])
		}
		text, _, err := d.read(files[id])
		if err == nil && describe(text).KeyID != id {
			err = changedError(d.pathOf(files[id]))
		}
		return text, err
	})
	keys := Keyring{}
	for i, id := range ids {
		keys[id] = texts[i]
	}
	return keys, err
}

// neededKeys returns the IDs of the existing keys that the plan writes somewhere, or signs with or for.
func (p *Plan) neededKeys() map[string]bool {
	needed := map[string]bool{p.SignerKey.KeyID: true}
	for _, changes := range p.Changes {
		for _, change := range changes {
			needed[change.Content.KeyID] = true
		}
	}
	for _, order := range p.AllOrders() {
		needed[order.KeepKey] = true
	}
	delete(needed, "")
	return needed
}

// keysAmong returns the needed keys that these files hold.
func (f Files) keysAmong(needed map[string]bool) KeyFiles {
	held := KeyFiles{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if id := f[name].KeyID; needed[id] && name != certFile(givenPair) {
			held[id] = name
		}
	}
	return held
}

// locateKeys finds one source for each key: the issuer if it can, else another member, else a client.
func (p *planner) locateKeys() {
	needed := p.plan.neededKeys()
	p.plan.Keys = map[string]KeyFiles{}
	for _, host := range slices.Concat([]string{p.plan.Issuer}, p.members, p.hostNames()) {
		held := p.Hosts[host].Files.keysAmong(needed)
		if len(held) == 0 {
			continue
		}
		p.plan.Keys[host] = held
		for id := range held {
			delete(needed, id)
		}
	}
}
