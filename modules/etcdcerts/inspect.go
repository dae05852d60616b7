package etcdcerts

import (
	"context"
	"errors"
	"os"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/staticpod"
)

// finding is a message from each host that was to be inspected.
type finding struct {
	etcdcerts.Inspection
	Usage      etcdcerts.Usage
	Silent     bool // it could not be inspected, and nothing else here is set
	Force      bool
	History    history
	SealingKey string
	Route      endpoints.Route
	APIServer  *apiServer // set in a rotation, where the host has the manifest
}

type apiServer struct {
	ReadyURL string
	IsReady  bool
	Problem  string // why we could not restart it ourselves
}

var inspect = operation.Define(operation.Spec{Name: inspectName, Place: operation.OnHost}, runInspect)

type inspectRequest struct {
	Assignment assignment `from:"mail"`
	Watch      *watch     `from:"mail"` // only in a rotation
	// Asking for these here gathers any facts that they need, while the member is the target.
	Addresses map[string]endpoints.Inputs `from:"endpoints" of:"target in etcd"`
}

// runInspect replies with the host's outcome if the plan turns out to have nothing for it.
func runInspect(run *operation.Run, r *inspectRequest) (outcome, error) {
	task, directory := r.Assignment, expanded(r.Assignment.Directory)
	found := finding{Force: task.Force, History: task.History}
	var unprepared error
	if task.Kind != reporting && !run.Check {
		found.SealingKey, unprepared = prepareDirectory(directory, task.Kind)
	}
	var err error
	if found.Inspection, err = inspectDirectory(directory); err != nil {
		return outcome{}, err
	}
	// A host that cannot be written to is still heard. It fails only if it needs a change.
	if unprepared != nil && found.Unwritable == "" {
		found.Unwritable = ansible.Explain(unprepared)
	}
	if server, err := staticpod.Open(task.Manifest); err == nil {
		found.InUse = directory.NamedIn([]byte(server.Manifest.Text + "\n" + server.File("etcd-certfile")))
		found.Usage.NoteCAFile(server.File("etcd-cafile"))
		if task.Kind == rotating {
			found.APIServer = inspectAPIServer(server)
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		// Whatever keeps us from reading its flags, the files that it mentions may be in use.
		text, _ := os.ReadFile(task.Manifest)
		if found.InUse = directory.NamedIn(text); task.Kind == rotating {
			found.APIServer = &apiServer{Problem: ansible.Explain(err)}
		}
	}
	if task.EnvFile != "" {
		// Settings that cannot be read show nothing, and a certificate still keeps the names that it has.
		setup, _ := etcdhost.ReaderOf(ansible.ExpandPath(task.EnvFile), "").Here().Read(context.Background())
		found.Usage.NoteMember(directory, setup.Settings)
	}
	if found.Usage.Holders, err = r.Watch.findHolders(run, directory); err != nil {
		return outcome{}, err
	}
	// Without a route the host's address stays unknown, which matters only if the inventory has none.
	found.Route, _ = endpoints.DefaultRoute()
	run.Send(run.Host, found)
	return outcome{Serial: found.Files.NodeSerial(run.Host)}.after(task.History), nil
}

// prepareDirectory readies the directory for a bundle, and returns the key to seal that to.
func prepareDirectory(directory etcdcerts.Directory, kind jobKind) (publicKey string, err error) {
	if err := directory.Create(); err != nil {
		return "", err
	}
	key, err := sealingKeyOf(directory, kind)
	if err != nil {
		return "", err
	}
	return key.Public(), directory.ClearTemporaryFiles()
}

func inspectAPIServer(server *staticpod.APIServer) *apiServer {
	if err := server.CheckSole(); err != nil {
		return &apiServer{Problem: err.Error()}
	}
	return &apiServer{ReadyURL: server.ReadyURL, IsReady: server.CheckReady(context.Background(), server.ReadyURL) == nil}
}

// inspectOutside only warns of a failure. The plan decides whether the run can do without the host.
var inspectOutside = operation.Define(
	operation.Spec{Name: "etcd_certs.inspect_outside", Place: operation.OnHost, HandlesLoss: true},
	func(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
		problem := run.Loss
		if problem == "" {
			if _, err := runInspect(run, r); err != nil {
				problem = ansible.Explain(err)
			}
		}
		if problem != "" {
			run.Warnf("%s could not be inspected: %s", run.Host, problem)
			run.Send(run.Host, finding{Silent: true})
		}
		return operation.Reply{}, nil
	})
