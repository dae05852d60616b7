package etcdcerts

import (
	"path/filepath"
	"slices"

	"keelson/internal/base/pki"
)

// Reason is why a certificate is issued, or a file changes. Users see these words in results.
type Reason string

// The reasons for which a certificate is issued.
const (
	Missing      Reason = "missing"
	Unreadable   Reason = "unreadable"
	WrongIssuer  Reason = "wrong issuer"
	KeyMismatch  Reason = "key mismatch"
	NameMissing  Reason = "name missing"
	NameUnwanted Reason = "name unwanted"
	Expired      Reason = "expired"
	Expiring     Reason = "expiring"
	NotYetValid  Reason = "not yet valid"
	KeyType      Reason = "key type"
	Forced       Reason = "forced"
)

// The other reasons for which a file changes.
const (
	Rotation        Reason = "rotation"
	Departed        Reason = "departed"
	Superseded      Reason = "superseded"
	WrongAttributes Reason = "owner or mode"
	SharedName      Reason = "kubeadm shares one file name"
	FollowsPair     Reason = "its hard links follow this host's pair"
	ExtraCAs        Reason = "holds more than the issuing CA"
	OtherCA         Reason = "not the members' CA"
)

// Action is what a change does.
type Action string

const (
	Write  Action = "write"
	Link   Action = "link"
	Remove Action = "remove"
	Repair Action = "attributes"
)

// theDirectory stands for the certificate directory itself, in a change.
const theDirectory = "."

// Change is one change to one file of a host.
type Change struct {
	File    string  `json:"file"` // a name in the directory, or the path of a [Follower]
	Action  Action  `json:"action"`
	Reason  Reason  `json:"reason"`
	Detail  string  `json:"detail,omitempty"` // such as the names that are missing
	Was     string  `json:"was,omitempty"`    // the file's fingerprint when it was inspected
	Content Content `json:"content,omitzero"`
	Target  string  `json:"target,omitempty"` // of a symbolic link
}

// Why returns the reason, with its detail, for display.
func (c Change) Why() string { return explain(c.Reason, c.Detail) }

func explain(reason Reason, detail string) string {
	if detail == "" {
		return string(reason)
	}
	return string(reason) + " (" + detail + ")"
}

func (c Change) isForFollower() bool { return c.Action == Link && filepath.IsAbs(c.File) }

// Content is what a file should hold: certificates or a key that exist, and then what this run makes.
type Content struct {
	Certs [][]byte `json:"certs,omitempty"`
	KeyID string   `json:"key_id,omitempty"`
	New   string   `json:"new,omitempty"` // a file of one of the plan's orders
}

func (c Content) isEmpty() bool { return len(c.Certs) == 0 && c.KeyID == "" && c.New == "" }

func (c Content) isIn(file *File) bool {
	switch {
	case file == nil || file.BOM || c.New != "":
		return false
	case c.KeyID != "":
		return c.KeyID == file.KeyID
	}
	return slices.EqualFunc(c.Certs, file.Certs, slices.Equal)
}

// Order is a certificate to make.
type Order struct {
	Pair    string      `json:"pair"`
	Reason  Reason      `json:"reason"`
	Profile pki.Profile `json:"profile"`
	Key     pki.KeySpec `json:"key"`
	KeepKey string      `json:"keep_key,omitempty"` // the ID of the key to use, in place of a new one
}

func (o *Order) contents() (cert, key Content) {
	if o.KeepKey != "" {
		return Content{New: certFile(o.Pair)}, Content{KeyID: o.KeepKey}
	}
	return Content{New: certFile(o.Pair)}, Content{New: keyFile(o.Pair)}
}
