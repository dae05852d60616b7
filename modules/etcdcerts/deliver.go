package etcdcerts

import (
	"maps"

	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
	"keelson/modules/etcdcerts/onhost"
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

var collect = defineTurn(collectName, runCollect)

type collectRequest struct {
	Assignment onhost.Assignment `from:"mail"`
	Collection collection        `from:"mail"`
}

func runCollect(run *operation.Run, r *collectRequest) (operation.Reply, error) {
	keys, err := onhost.Expanded(r.Assignment.Directory).ReadKeys(r.Collection.Files)
	if err != nil {
		return operation.Reply{}, err
	}
	sealed, err := onhost.SealFor(r.Collection.Issuer, r.Collection.SealingKey, onhost.ForCollecting, keys)
	run.Send(run.Host, parcel{sealed})
	return operation.Reply{}, err
}

var issue = defineTurn(issueName, runIssue)

type issueRequest struct {
	Assignment onhost.Assignment `from:"mail"`
	Order      workOrder         `from:"mail"`
	Parcels    map[string]parcel `from:"all mail"`
}

func runIssue(run *operation.Run, r *issueRequest) (operation.Reply, error) {
	directory, planned := onhost.Expanded(r.Assignment.Directory), r.Order.Plan
	collected := etcdcerts.Keyring{}
	for host := range planned.Keys {
		if host == run.Host {
			continue
		}
		var keys etcdcerts.Keyring
		err := onhost.Open(directory, r.Assignment.Kind, run.Host, onhost.ForCollecting, r.Parcels[host].Sealed, &keys)
		if err != nil {
			return operation.Reply{}, err
		}
		maps.Copy(collected, keys)
	}
	issued, err := directory.Issue(planned, collected)
	if err != nil {
		return operation.Reply{}, err
	}
	for host := range planned.Changes {
		sent := onhost.Delivery{Serial: issued.Serials[etcdcerts.NodeFile(host)]}
		if bundle, ok := issued.Bundles[host]; ok {
			if sent.Bundle, err = onhost.SealFor(host, r.Order.SealingKeys[host], onhost.ForInstalling, bundle); err != nil {
				return operation.Reply{}, err
			}
		}
		run.Send(host, sent)
	}
	return operation.Reply{}, nil
}

var installOutside = defineTurn(installOutsideName, onhost.RunInstall)
