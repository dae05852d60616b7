// Package leave takes hosts out of a kubeadm cluster.
//
// plan.go decides, and refuses, before anything changes. A remaining control-plane host then drains the Nodes
// (drain.go) and removes their stacked etcd members (cluster.go). Each host that answers stops its own part
// (retire.go). The Nodes go last, so that a run that was killed still finds them.
package leave

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"keelson/internal/engine/survey"
	"keelson/internal/job/repoint"
	"keelson/internal/system/etcdhost"
)

const kubelet = "kubelet"

// Machine is everything outside this process. Tests fill it with fakes.
type Machine struct {
	repoint.Machine
	Signal func(pid int, signal syscall.Signal) error
}

// ThisMachine returns the real host.
func ThisMachine() Machine { return Machine{repoint.ThisMachine(), syscall.Kill} }

// Inspection is what a host says of itself.
type Inspection struct {
	survey.Host
	MemberID uint64 `json:",string"` // in the data of its etcd's pod
}

// Inspect adds to this host's entry.
func (m Machine) Inspect(ctx context.Context, entry survey.Host) Inspection {
	host := Inspection{Host: entry}
	if entry.Loss != "" {
		return host
	}
	if entry.HasEtcdPod {
		// A damaged manifest must not keep a host from leaving. Its member is then known by its address.
		member, _ := etcdhost.Unit{Manifest: m.Layout.Manifest("etcd")}.Here().Observe(ctx)
		host.MemberID = member.Data.MemberID
	}
	var err error
	host.Node.Identity, err = m.identity()
	host.Note(err)
	return host
}

// journalPath keeps the identity of a host whose kubelet.conf has been set aside.
func (m Machine) journalPath() string { return filepath.Join(m.Layout.KubernetesDir, ".keelson-leave") }

func (m Machine) identity() (survey.Identity, error) {
	id, err := m.Identity()
	if err != nil || len(id.Pins) > 0 {
		return id, err
	}
	text, err := os.ReadFile(m.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return id, nil
	} else if err == nil && json.Unmarshal(text, &id) != nil {
		err = fmt.Errorf("%s is damaged: remove it, and run again", m.journalPath())
	}
	return id, err
}
