// Package onhost has the two operations of etcd_certs that every host runs, and their messages.
// The small binary has them too, so nothing here may import HTTP or TLS.
package onhost

import (
	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

// These names are for the operations that answer in their place.
const (
	InspectName = "etcd_certs.inspect"
	InstallName = "etcd_certs.install"
)

// JobKind is the role's entry point.
type JobKind string

const (
	Converging JobKind = "converge"
	Reporting  JobKind = "report"
	Rotating   JobKind = "rotate"
)

// Assignment is a message for each host that is to be inspected. Other hosts are never contacted.
type Assignment struct {
	Kind      JobKind
	Directory etcdcerts.Directory
	Manifest  string // where kube-apiserver's would be; empty when that does not matter
	EnvFile   string // of its member; empty when that does not matter
	Force     bool
	History   History
}

// HasPrograms reports whether an API server or a member is to be looked at too.
func (a Assignment) HasPrograms() bool { return a.Manifest != "" || a.EnvFile != "" }

// History is what a host knew of its secrets before this run.
type History struct{ ChangedEarlier, Unannounced bool }

// Finding is a message from each host that was to be inspected.
type Finding struct {
	etcdcerts.Inspection
	Usage      etcdcerts.Usage
	Silent     bool // it could not be inspected, and nothing else here is set
	Force      bool
	History    History
	SealingKey string
	Route      endpoints.Route
	APIServer  *APIServer // set in a rotation, where the host has the manifest
}

// APIServer is the state of a host's kube-apiserver.
type APIServer struct {
	ReadyURL string
	IsReady  bool
	Problem  string // why we could not restart it ourselves
}

// Delivery is a message for each host that changes. The issuer has installed its own bundle already.
type Delivery struct {
	Bundle string `json:"bundle,omitempty"` // sealed
	Serial string `json:"serial,omitempty"` // of the host's node certificate, when that is new
}

// Outcome is what one host's task reports. It is a message where the host first has to install something.
type Outcome struct {
	operation.Refusal
	Changed       bool           `json:"changed"`
	SecretChanged bool           `json:"secret_changed"`
	EverChanged   bool           `json:"ever_changed"`
	Changes       []Change       `json:"changes,omitzero"`
	Departed      []string       `json:"departed,omitempty"`
	Serial        string         `json:"serial"`
	Diff          []ansible.Diff `json:"diff,omitempty"`
}

// After adds what happened to the host before this run of the role.
func (o Outcome) After(earlier History) Outcome {
	o.SecretChanged = o.SecretChanged || earlier.Unannounced
	o.EverChanged = o.SecretChanged || earlier.ChangedEarlier
	return o
}

// Change is one changed file, in a result.
type Change struct {
	File   string `json:"file" doc:"The file, or C(.) for the directory."`
	Action string `json:"action" doc:"What was done to the file. One of: write, link, remove, attributes."`
	Reason string `json:"reason" doc:"Why the file changed."`
}
