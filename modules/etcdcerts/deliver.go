package etcdcerts

import (
	"errors"
	"maps"

	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

// collection is a message: which keys a host is to send to the issuer.
type collection struct {
	Files      etcdcerts.KeyFiles
	Issuer     string
	SealingKey string
}

// parcel is a message: those keys, sealed for the issuer.
type parcel struct{ Sealed string }

// workOrder is the issuer's message.
type workOrder struct {
	Plan        *etcdcerts.Plan
	SealingKeys map[string]string // by host
}

// delivery is a message for each host that changes. The issuer has installed its own bundle already.
type delivery struct {
	Bundle string `json:"bundle,omitempty"` // sealed
	Serial string `json:"serial,omitempty"` // of the host's node certificate, when that is new
}

var collect = defineTurn(collectName, runCollect)

type collectRequest struct {
	Assignment assignment `from:"mail"`
	Collection collection `from:"mail"`
}

func runCollect(run *operation.Run, r *collectRequest) (operation.Reply, error) {
	keys, err := expanded(r.Assignment.Directory).ReadKeys(r.Collection.Files)
	if err != nil {
		return operation.Reply{}, err
	}
	sealed, err := sealFor(r.Collection.Issuer, r.Collection.SealingKey, forCollecting, keys)
	run.Send(run.Host, parcel{sealed})
	return operation.Reply{}, err
}

var issue = defineTurn(issueName, runIssue)

type issueRequest struct {
	Assignment assignment        `from:"mail"`
	Order      workOrder         `from:"mail"`
	Parcels    map[string]parcel `from:"all mail"`
}

func runIssue(run *operation.Run, r *issueRequest) (operation.Reply, error) {
	directory, planned := expanded(r.Assignment.Directory), r.Order.Plan
	collected := etcdcerts.Keyring{}
	for host := range planned.Keys {
		if host == run.Host {
			continue
		}
		var keys etcdcerts.Keyring
		if err := open(directory, r.Assignment.Kind, run.Host, forCollecting, r.Parcels[host].Sealed, &keys); err != nil {
			return operation.Reply{}, err
		}
		maps.Copy(collected, keys)
	}
	issued, err := directory.Issue(planned, collected)
	if err != nil {
		return operation.Reply{}, err
	}
	for host := range planned.Changes {
		sent := delivery{Serial: issued.Serials[etcdcerts.NodeFile(host)]}
		if bundle, ok := issued.Bundles[host]; ok {
			if sent.Bundle, err = sealFor(host, r.Order.SealingKeys[host], forInstalling, bundle); err != nil {
				return operation.Reply{}, err
			}
		}
		run.Send(host, sent)
	}
	return operation.Reply{}, nil
}

// install begins on the controller, since the issuer needs no further session.
var install = operation.Define(operation.Spec{Name: installName, Place: operation.OnController}, runInstall)

var installOutside = defineTurn(installOutsideName, runInstall)

type installRequest struct {
	Assignment assignment `from:"mail"`
	Outcome    outcome    `from:"mail"`
	Delivery   *delivery  `from:"mail"`
}

func runInstall(run *operation.Run, r *installRequest) (outcome, error) {
	if r.Delivery == nil {
		return outcome{}, errors.New("the issuer sent nothing for this host, so nothing was written here: run again")
	}
	if r.Delivery.Serial != "" {
		r.Outcome.Serial = r.Delivery.Serial
	}
	if r.Delivery.Bundle == "" {
		return r.Outcome, nil
	}
	if run.Place != operation.OnHost {
		return outcome{}, operation.ErrNeedsHost
	}
	directory := expanded(r.Assignment.Directory)
	var bundle etcdcerts.Bundle
	if err := open(directory, r.Assignment.Kind, run.Host, forInstalling, r.Delivery.Bundle, &bundle); err != nil {
		return outcome{}, err
	}
	if err := directory.Install(bundle); err != nil {
		return outcome{}, err
	}
	return r.Outcome, nil
}
