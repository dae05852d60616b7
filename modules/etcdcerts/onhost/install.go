package onhost

import (
	"errors"

	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

// Install begins on the controller, since the issuer needs no further session.
var Install = operation.Define(operation.Spec{Name: InstallName, Place: operation.OnController}, RunInstall)

// InstallRequest is the request of an installation.
type InstallRequest struct {
	Assignment Assignment `from:"mail"`
	Outcome    Outcome    `from:"mail"`
	Delivery   *Delivery  `from:"mail"`
}

// RunInstall opens the host's bundle, and installs it.
func RunInstall(run *operation.Run, r *InstallRequest) (Outcome, error) {
	if r.Delivery == nil {
		return Outcome{}, errors.New("the issuer sent nothing for this host, so nothing was written here: run again")
	}
	if r.Delivery.Serial != "" {
		r.Outcome.Serial = r.Delivery.Serial
	}
	if r.Delivery.Bundle == "" {
		return r.Outcome, nil
	}
	if run.Place != operation.OnHost {
		return Outcome{}, operation.ErrNeedsHost
	}
	directory := Expanded(r.Assignment.Directory)
	var bundle etcdcerts.Bundle
	if err := Open(directory, r.Assignment.Kind, run.Host, ForInstalling, r.Delivery.Bundle, &bundle); err != nil {
		return Outcome{}, err
	}
	if err := directory.Install(bundle); err != nil {
		return Outcome{}, err
	}
	return r.Outcome, nil
}
