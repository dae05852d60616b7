package etcdcerts

import (
	"fmt"
	"slices"
)

// Stage is how far a rotation of the CA has come.
//
// No file shows whether a stage's restarts happened. But a stage's files are written only after
// the restarts of the one before, so the latest stage of which any trace exists is the one to repeat.
type Stage int

// The stages, in order. [StageRule] says what each means.
const (
	Steady Stage = iota
	Trust
	Reissue
	Drop
	Finish
)

// whichCA names one of the two CAs of a rotation.
type whichCA int

const (
	currentCA whichCA = iota
	nextCA
)

// StageRule is the state that a stage brings about.
type StageRule struct {
	Name string

	trusted []whichCA // in ca.pem; the first one's key is in ca-key.pem
	signer  whichCA   // of a new certificate
	marked  bool      // the members hold ca-next.pem and its key

	// etcd reads ca.pem only when it starts. A client may also read its pair only then.
	RestartsMembers, RestartsClients bool
	Description                      string
}

var stageRules = []StageRule{
	Steady: {Name: "steady", trusted: []whichCA{currentCA}, signer: currentCA},
	Trust: {
		Name: "trust", trusted: []whichCA{currentCA, nextCA}, signer: currentCA, marked: true,
		RestartsMembers: true, RestartsClients: true,
		Description: "add the new CA to ca.pem on {hosts} hosts",
	},
	Reissue: {
		Name: "reissue", trusted: []whichCA{currentCA, nextCA}, signer: nextCA, marked: true,
		RestartsClients: true,
		Description:     "issue {certificates} certificates from it, with new keys",
	},
	Drop: {
		Name: "drop", trusted: []whichCA{nextCA}, signer: nextCA, marked: true,
		RestartsMembers: true, RestartsClients: true,
		Description: "take the old CA out of ca.pem, and keep it on the members as ca-old-*.pem",
	},
	Finish: {
		Name: "finish", trusted: []whichCA{nextCA}, signer: nextCA,
		Description: "remove ca-next.pem and its key, which mark the rotation",
	},
}

// Rule returns what the stage means.
func (s Stage) Rule() StageRule { return stageRules[s] }

func (s Stage) String() string { return s.Rule().Name }

// MarshalText writes the stage's name.
func (s Stage) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText refuses a name that is no stage's.
func (s *Stage) UnmarshalText(name []byte) error {
	index := slices.IndexFunc(stageRules, func(rule StageRule) bool { return rule.Name == string(name) })
	if index < 0 {
		return fmt.Errorf("%q is no stage of a rotation", name)
	}
	*s = Stage(index)
	return nil
}
