package etcdcerts

import (
	"context"
	"errors"
	"os"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/staticpod"
	"keelson/modules/etcdcerts/onhost"
)

var inspect = onhost.DefineInspect(inspectPrograms)

func inspectPrograms(task onhost.Assignment, directory etcdcerts.Directory, found *onhost.Finding) {
	if server, err := staticpod.Open(task.Manifest); err == nil {
		found.InUse = directory.NamedIn([]byte(server.Manifest.Text + "\n" + server.File("etcd-certfile")))
		found.Usage.NoteCAFile(server.File("etcd-cafile"))
		if task.Kind == onhost.Rotating {
			found.APIServer = inspectAPIServer(server)
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		// Whatever keeps us from reading its flags, the files that it mentions may be in use.
		text, _ := os.ReadFile(task.Manifest)
		if found.InUse = directory.NamedIn(text); task.Kind == onhost.Rotating {
			found.APIServer = &onhost.APIServer{Problem: ansible.Explain(err)}
		}
	}
	if task.EnvFile != "" {
		// Settings that cannot be read show nothing, and a certificate still keeps the names that it has.
		setup, _ := etcdhost.ReaderOf(ansible.ExpandPath(task.EnvFile), "").Here().Read(context.Background())
		noteMember(&found.Usage, directory, setup.Settings)
	}
}

func noteMember(usage *etcdcerts.Usage, directory etcdcerts.Directory, settings etcdhost.Settings) {
	usage.NoteCAFile(settings[etcdhost.CAFile])
	usage.NotePeers(settings.URLs(etcdhost.InitialCluster)...)
	for file, urls := range map[string]string{
		etcdhost.CertFile: etcdhost.ClientURLs, etcdhost.PeerCertFile: etcdhost.PeerURLs,
	} {
		for _, address := range match.HostsOf(settings.URLs(urls)...) {
			// Loopback is in every member's certificate, and tells no member from another.
			if !match.IsLoopback(address) {
				usage.NoteServed(directory, settings[file], address)
			}
		}
	}
}

func inspectAPIServer(server *staticpod.APIServer) *onhost.APIServer {
	if err := server.CheckSole(); err != nil {
		return &onhost.APIServer{Problem: err.Error()}
	}
	isReady := server.CheckReady(context.Background(), server.ReadyURL) == nil
	return &onhost.APIServer{ReadyURL: server.ReadyURL, IsReady: isReady}
}

// inspectOutside only warns of a failure. The plan decides whether the run can do without the host.
var inspectOutside = operation.Define(
	operation.Spec{Name: "etcd_certs.inspect_outside", Place: operation.OnHost, HandlesLoss: true},
	func(run *operation.Run, r *onhost.InspectRequest) (operation.Reply, error) {
		problem := run.Loss
		if problem == "" {
			if _, err := onhost.Programs(inspectPrograms).Inspect(run, r); err != nil {
				problem = ansible.Explain(err)
			}
		}
		if problem != "" {
			run.Warnf("%s could not be inspected: %s", run.Host, problem)
			run.Send(run.Host, onhost.Finding{Silent: true})
		}
		return operation.Reply{}, nil
	})
