package etcdcerts

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"keelson/internal/base/pki"
)

// UninspectedError says that a CA would be made, were it known that these hosts hold none.
type UninspectedError struct{ Hosts []string }

func (e *UninspectedError) Error() string {
	return "no member that answered has a CA, and one is made only when every host that needs a certificate is in " +
		"the run and answers: run without --limit, with these hosts reachable: " + list(e.Hosts)
}

// firstCA returns the CA of a cluster in which no member has one: the user's, or else a new one.
func (p *planner) firstCA(given *ca) (*ca, error) {
	traces, loneKey := p.tracesOfACA(given)
	absent := slices.DeleteFunc(slices.Clone(p.Absent), p.isOnlyAClientsHost)
	switch {
	case len(traces) > 0:
		return nil, fmt.Errorf("no member has a readable ca.pem, yet this is no new cluster, so no CA is made. "+
			"Found: %s. To adopt a CA that has other file names, set etcd_certs_ca_file and etcd_certs_ca_key_file. "+
			"Otherwise run again if another run was at work, or check each member's etcd_certs_dir, or restore ca.pem "+
			"and ca-key.pem on a member. To start afresh, move every host's certificate directory aside", list(traces))
	case p.Goal != Steady:
		return nil, errors.New("the cluster has no CA to rotate: run keelson.kube.etcd_certs first")
	case p.GivenCA && given == nil:
		return nil, errors.New("no member has the CA file that you named: put it on one of them")
	case given == nil && !p.CreateCA:
		return nil, errors.New("no member has a CA, and this run may not make one: put yours on a member, " +
			"or issue certificates with etcd_certs_create_ca (the module's create_ca)")
	case len(absent) > 0:
		return nil, &UninspectedError{absent}
	case given != nil:
		return given, p.checkValid(given.cert)
	}
	if err := p.refuseSecondCA(); err != nil {
		return nil, err
	}
	made := p.orderCA(caPair, Missing, pki.KeySpec{})
	made.order.KeepKey = loneKey
	return made, nil
}

// tracesOfACA lists the certificates and keys that the given CA does not explain. It also returns the ID of
// a ca-key.pem that has no ca.pem, as a run leaves it that is killed between a new CA's two files.
func (p *planner) tracesOfACA(given *ca) (traces []string, loneKey string) {
	for _, name := range p.hostNames() {
		host := p.Hosts[name]
		for _, fileName := range slices.Sorted(maps.Keys(host.Files)) {
			file := host.Files[fileName]
			cert := file.cert()
			switch {
			case !hasOurName(fileName) || file.isLink():
			case given != nil && (cert == nil && file.KeyID != "" || given.cert.Equal(cert) || given.signed(cert)):
				// The user is bringing back the CA that made it.
			case fileName == keyFile(caPair) && file.KeyID != "" && host.IsMember && loneKey == "":
				loneKey = file.KeyID
			default:
				traces = append(traces, fileName+" on "+name)
			}
		}
		for _, stranger := range host.Strangers {
			if !p.GivenCA {
				traces = append(traces, stranger+" on "+name)
			}
		}
	}
	return traces, loneKey
}

// refuseSecondCA is for hosts whose directories are blank, and whose programs show that a cluster exists.
func (p *planner) refuseSecondCA() error {
	for _, name := range p.hostNames() {
		switch host := p.Hosts[name]; {
		case len(host.CAFiles) > 0:
			return fmt.Errorf("%s already has etcd's CA in %s, so no second one is made. Set etcd_certs_dir to the "+
				"cluster's directory, or adopt its CA with etcd_certs_ca_file and etcd_certs_ca_key_file. For a stacked "+
				"etcd, set etcd_deployment_type to kubeadm. To start afresh, move that file aside", name, host.CAFiles[0])
		case len(host.Peers) > len(p.Members):
			return fmt.Errorf("etcd's settings on %s name the members %s, and the inventory has only %d. The others may "+
				"have a CA, so none is made: run with the whole inventory, and no job slicing. If they are gone for good, "+
				"take them out of ETCD_INITIAL_CLUSTER there", name, list(host.Peers), len(p.Members))
		}
	}
	if p.MayBeSliced {
		return errors.New("no host has a CA, and AWX does not say whether this job has the whole inventory or a slice " +
			"of it, so none is made. For a first install, keep job slicing at 1, and set etcd_certs_create_ca to true")
	}
	return nil
}
