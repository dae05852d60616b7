package onhost

import (
	"errors"

	"keelson/internal/base/ansible"
	"keelson/internal/base/process"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

// Programs adds to a finding what the host's API server and its member show. Reading those takes the full binary.
type Programs func(task Assignment, directory etcdcerts.Directory, found *Finding)

// DefineInspect returns the operation that reads one directory. The small binary gives it no programs.
func DefineInspect(programs Programs) *operation.Operation {
	return operation.Define(operation.Spec{Name: InspectName, Place: operation.OnHost}, programs.Inspect)
}

// InspectRequest is the request of an inspection.
type InspectRequest struct {
	Assignment Assignment `from:"mail"`
	Watch      *Watch     `from:"mail"` // only in a rotation
	// Asking for these here gathers any facts that they need, while the member is the target.
	Addresses map[string]endpoints.Inputs `from:"endpoints" of:"target in etcd"`
}

// Inspect replies with the host's outcome if the plan turns out to have nothing for it.
func (programs Programs) Inspect(run *operation.Run, r *InspectRequest) (Outcome, error) {
	if r.Assignment.HasPrograms() && programs == nil {
		return Outcome{}, errors.New("etcd_certs has a bug: a host that needs the full binary was given the small one")
	}
	task, directory := r.Assignment, Expanded(r.Assignment.Directory)
	found := Finding{Force: task.Force, History: task.History}
	var unprepared error
	if task.Kind != Reporting && !run.Check {
		found.SealingKey, unprepared = prepareDirectory(directory, task.Kind)
	}
	var err error
	if found.Inspection, err = InspectDirectory(directory); err != nil {
		return Outcome{}, err
	}
	// A host that cannot be written to is still heard. It fails only if it needs a change.
	if unprepared != nil && found.Unwritable == "" {
		found.Unwritable = ansible.Explain(unprepared)
	}
	if task.HasPrograms() {
		programs(task, directory, &found)
	}
	if found.Usage.Holders, err = r.Watch.findHolders(run, directory); err != nil {
		return Outcome{}, err
	}
	// Without a route the host's address stays unknown, which matters only if the inventory has none.
	found.Route, _ = endpoints.DefaultRoute()
	run.Send(run.Host, found)
	return Outcome{Serial: found.Files.NodeSerial(run.Host)}.After(task.History), nil
}

// prepareDirectory readies the directory for a bundle, and returns the key to seal that to.
func prepareDirectory(directory etcdcerts.Directory, kind JobKind) (publicKey string, err error) {
	if err := directory.Create(); err != nil {
		return "", err
	}
	key, err := sealingKeyOf(directory, kind)
	if err != nil {
		return "", err
	}
	return key.Public(), directory.ClearTemporaryFiles()
}

// InspectDirectory also says whether it can be written to.
func InspectDirectory(directory etcdcerts.Directory) (etcdcerts.Inspection, error) {
	inspection, err := directory.Inspect()
	if err := directory.CheckWritable(); err != nil {
		inspection.Unwritable = ansible.Explain(err)
	}
	return inspection, err
}

// Expanded returns the directory with its paths as this host reads them.
func Expanded(directory etcdcerts.Directory) etcdcerts.Directory {
	for _, path := range []*string{&directory.Path, &directory.CAFile, &directory.CAKeyFile} {
		*path = ansible.ExpandPath(*path)
	}
	return directory
}

// Watch is a rotation's message for everyone, which each host then keeps for itself: how to find etcd's clients.
type Watch struct {
	Ports []int
	Seen  []process.Process
}

func (w *Watch) findHolders(run *operation.Run, directory etcdcerts.Directory) ([]etcdcerts.Holder, error) {
	if w == nil {
		return nil, nil
	}
	holders, err := directory.FindHolders("/proc", w.Ports, w.Seen)
	next := Watch{Ports: w.Ports}
	for _, holder := range holders {
		next.Seen = append(next.Seen, holder.Process)
	}
	run.Send(run.Host, next)
	return holders, err
}
