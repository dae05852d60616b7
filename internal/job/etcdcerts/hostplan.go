package etcdcerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// wantedFile is a file that a host should have. With no content and no target, what is there is left alone.
type wantedFile struct {
	name, pair string
	content    Content
	target     string // of a symbolic link
	reason     Reason // for changing it, where that is not a fault of the host's own copy
	detail     string
}

// planHosts turns the files that each host should have into its changes.
func (p *planner) planHosts(caFiles []wantedFile, pairs map[string][]wantedFile) {
	everything := slices.Clone(caFiles)
	for _, l := range p.leaves {
		everything = append(everything, pairs[l.pair]...)
	}
	idle := map[string]bool{}
	for _, name := range p.Known {
		idle[pairName("node", name)] = true
	}
	for _, name := range p.hostNames() {
		if !p.hasValidCA() { // then nothing is better than what a host has
			if p.plan.Failures[name] == nil {
				p.fail(name, "the CA has expired, or is not valid yet: see the manual on replacing it")
			}
			continue
		}
		own := pairs[pairName("node", name)]
		hasPair := len(own) > 0 && !own[0].content.isEmpty()
		wanted, mayIdle := everything, idle
		if !p.Hosts[name].IsMember {
			wanted, mayIdle = slices.Clone(caFiles[len(caFiles)-1:]), nil
			for _, l := range p.leavesOf[name] {
				wanted = append(wanted, pairs[l.pair]...)
			}
		}
		for _, link := range p.links(name, wanted) {
			if !hasPair {
				link.target = "" // it would lead nowhere, and what it replaces may work
			}
			wanted = append(slices.Clip(wanted), link)
		}
		changes := slices.Concat(p.mendWanted(name, wanted), p.judgeSurplus(name, wanted, mayIdle))
		if hasPair {
			changes = append(changes, p.mendFollowers(name, changes)...)
		}
		p.assign(name, changes)
	}
}

// links lets kubeadm's shared configuration, which names one host's files, work on every control-plane host.
func (p *planner) links(name string, wanted []wantedFile) []wantedFile {
	if !slices.Contains(p.ControlPlane, name) {
		return nil
	}
	host, own := p.Hosts[name], pairName("node", name)
	var files []string
	for _, other := range p.ControlPlane {
		files = append(files, keyFile(pairName("node", other)), NodeFile(other))
	}
	// kube-apiserver may still read a departed host's name. A real file there stays
	// until it would be pruned, or left behind by a rotation.
	for _, file := range host.InUse {
		stays := host.Files[file] != nil && !host.Files[file].isLink() && !p.Prune && p.Goal == Steady
		if !stays && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	var links []wantedFile
	for _, file := range files {
		switch {
		case slices.ContainsFunc(wanted, func(w wantedFile) bool { return w.name == file }):
		case isKeyFile(file):
			links = append(links, wantedFile{name: file, target: keyFile(own)})
		default:
			links = append(links, wantedFile{name: file, target: certFile(own)})
		}
	}
	return links
}

// mendWanted returns the changes to the files that a host should have.
func (p *planner) mendWanted(name string, wanted []wantedFile) (changes []Change) {
	host := p.Hosts[name]
	if host.WrongAttributes {
		changes = append(changes, Change{File: theDirectory, Action: Repair, Reason: WrongAttributes})
	}
	for _, w := range wanted {
		have := host.Files[w.name]
		var change Change
		switch {
		case w.target != "" && (have == nil || have.Link != w.target):
			change = Change{Action: Link, Reason: SharedName, Target: w.target}
		case !w.content.isEmpty() && !w.content.isIn(have):
			reason := cmp.Or(w.reason, p.faultOf(host.Files, w))
			change = Change{Action: Write, Reason: reason, Detail: w.detail, Content: w.content}
		case have != nil && have.WrongAttributes:
			change = Change{Action: Repair, Reason: WrongAttributes}
		default:
			continue
		}
		change.File, change.Was = w.name, have.fingerprint()
		changes = append(changes, change)
	}
	return changes
}

// faultOf says why a host's copy gives way to a good one.
func (p *planner) faultOf(files Files, w wantedFile) Reason {
	have := files[w.name]
	certs := have.certs()
	switch {
	case have == nil || have.isLink():
		return Missing
	case have.BOM || len(certs) == 0 && have.KeyID == "":
		return Unreadable
	case w.pair == "" && len(certs) > 1:
		return ExtraCAs
	case w.pair == "":
		return OtherCA
	case files.defect(w.pair) == KeyMismatch:
		return KeyMismatch
	case len(certs) > 0 && !p.accepts(certs[0]):
		return WrongIssuer
	}
	return Superseded
}

// judgeSurplus sorts the files that a host need not have, and returns the removals. By name, a key comes
// before its certificate: the certificate is the evidence for the key, and ca-next.pem marks the rotation.
func (p *planner) judgeSurplus(name string, wanted []wantedFile, mayIdle map[string]bool) (removals []Change) {
	files := p.Hosts[name].Files
	surplus := maps.Clone(files)
	for _, w := range wanted {
		delete(surplus, w.name)
	}
	remove := func(file string, reason Reason) {
		removals = append(removals, Change{File: file, Action: Remove, Reason: reason, Was: files[file].fingerprint()})
	}
	for _, file := range slices.Sorted(maps.Keys(surplus)) {
		switch {
		case !hasOurName(file):
		case file == keyFile(caPair):
			p.warnf("%s is no member, yet holds ca-key.pem: remove it by hand, if the members have theirs", name)
		case isLeafFile(file) && !isClientFile(file) && p.isOnlyAClientsHost(name): // whatever else it has is the user's
		case p.isOfListedClient(file): // the user may have copied it here
		case mayIdle[pairOf(file)]:
			p.plan.Idle[file] = true
		case !p.plan.Evidence.mayRemove(file, files) || !isLeafFile(file) && p.Goal != Finish:
			p.plan.LeftAlone[name] = append(p.plan.LeftAlone[name], file)
		case !isLeafFile(file):
			remove(file, Rotation)
		case p.Prune:
			remove(file, Departed)
		default:
			p.plan.Departed[name] = append(p.plan.Departed[name], file)
		}
	}
	if left := p.plan.LeftAlone[name]; len(left) > 0 {
		p.warnf("%s: %s was left alone, as it belongs to no host or listed client, was not issued here under that "+
			"name, and is no part of a rotation that has begun: move it away", name, list(left))
	}
	return removals
}

func (p *planner) mendFollowers(name string, changes []Change) (links []Change) {
	host := p.Hosts[name]
	for _, follower := range host.Followers {
		if !follower.lagsBehind(host.Files, changes) {
			continue
		}
		if p.plan.Evidence.isOurFollower(follower, name) {
			links = append(links, Change{File: follower.Path, Action: Link, Reason: FollowsPair})
		} else {
			p.warnf("%s: %s was left alone, as its cert.crt is not one that this cluster issued for the host",
				name, follower.Path)
		}
	}
	return links
}

// assign gives a host its changes, or fails it when its disk would not take them.
func (p *planner) assign(name string, changes []Change) {
	if len(changes) == 0 {
		return
	}
	host, writes := p.Hosts[name], 0
	for _, change := range changes {
		if change.Action == Write {
			writes++
		}
	}
	obstacle := host.Unwritable
	if obstacle == "" && writes > host.Room {
		obstacle = "there is no space left on device: free some"
	}
	if obstacle != "" {
		p.blocked[name] = true
		p.fail(name, fmt.Sprintf("%s needs %d changes, and got none, as %s", name, len(changes), obstacle))
		return
	}
	p.plan.Changes[name] = changes
	for _, change := range changes {
		if have := host.Files[change.File]; have != nil && have.HardLinks > 0 && change.Action != Repair {
			p.warnf("%s: %s has a hard link elsewhere, which keeps the old content: link it again", name, change.File)
		}
	}
}
