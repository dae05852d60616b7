package etcdcerts

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/etcdcerts"
	"keelson/internal/seal"
)

// What is sealed for one purpose cannot be opened for another.
const (
	forCollecting = "etcd_certs keys"
	forInstalling = "etcd_certs bundle"
)

// message is what the role's plugin sends besides the settings. Each step reads a few of its fields.
type message struct {
	Host     string `json:"host"`
	Seal     bool   `json:"seal"`     // inspect: make a sealing key if there is none
	Manifest string `json:"manifest"` // inspect: where kube-apiserver's manifest would be

	cluster // plan, report

	Job     *job              `json:"job"`     // issue
	Collect *collection       `json:"collect"` // collect
	Parcels []string          `json:"parcels"` // issue: what was collected
	Bundle  string            `json:"bundle"`  // install
	URLs    map[string]string `json:"urls"`    // health, restart: of each member
	Command string            `json:"command"` // restart
	Resumed bool              `json:"resumed"` // health: a rotation is under way
}

// inspection is the reply of the step inspect.
type inspection struct {
	etcdcerts.Inspection
	SealingKey   string          `json:"sealing_key,omitempty"`
	Force        bool            `json:"force,omitempty"`
	Route        endpoints.Route `json:"route"`
	HasAPIServer bool            `json:"has_apiserver,omitempty"`
	HasHook      bool            `json:"has_hook,omitempty"`
}

// collection tells one host which keys to send to the issuer.
type collection struct {
	Files      map[string]string `json:"files"`
	Issuer     string            `json:"issuer"`
	SealingKey string            `json:"sealing_key"`
}

// job is the issuer's work.
type job struct {
	Plan        *etcdcerts.Plan   `json:"plan"`
	SealingKeys map[string]string `json:"sealing_keys"`
}

func runStep(task *ansible.Task, a *args, request *etcdcerts.Request) (any, error) {
	var m message
	if err := json.Unmarshal(a.Message, &m); err != nil {
		return nil, fmt.Errorf("the step %s got a message that it cannot read: %w", a.Step, err)
	}
	m.hosts = a.MemberVariables
	dir := a.directory()
	switch a.Step {
	case "inspect":
		return inspect(dir, m, a.Force, m.Seal && !task.Check)
	case "plan":
		return m.plan(task, request)
	case "report":
		return m.report(task, request, a.WarnDays)
	case "health":
		return health(dir, m)
	}
	if task.Check {
		return nil, fmt.Errorf("the step %s is not for check mode", a.Step)
	}
	switch a.Step {
	case "collect":
		keys, err := dir.Keys(m.Collect.Files)
		if err != nil {
			return nil, err
		}
		return sealJSON(m.Collect.SealingKey, forCollecting, m.Collect.Issuer, keys)
	case "issue":
		return issue(dir, m)
	case "install":
		var bundle etcdcerts.Bundle
		if err := openJSON(dir, forInstalling, m.Host, m.Bundle, &bundle); err != nil {
			return nil, err
		}
		return nil, dir.Install(bundle)
	default:
		return nil, restart(dir, m, time.Duration(a.Timeout)*time.Second)
	}
}

func inspect(dir etcdcerts.Directory, m message, force, withKey bool) (*inspection, error) {
	found := &inspection{Force: force, HasHook: m.Command != ""}
	if withKey {
		if err := dir.Create(); err != nil {
			return nil, err
		}
		key, err := seal.LoadOrCreate(dir.Path)
		if err != nil {
			return nil, err
		}
		found.SealingKey = key.Public()
	}
	manifest, err := os.ReadFile(m.Manifest)
	found.HasAPIServer = err == nil
	// Without a route the host's address stays unknown, which matters only if the inventory has none.
	found.Route, _ = endpoints.DefaultRoute()
	found.Inspection, err = dir.Inspect()
	found.InUse = dir.NamedIn(manifest)
	return found, err
}

func issue(dir etcdcerts.Directory, m message) (any, error) {
	collected := map[string][]byte{}
	for _, parcel := range m.Parcels {
		var keys map[string][]byte
		if err := openJSON(dir, forCollecting, m.Host, parcel, &keys); err != nil {
			return nil, err
		}
		maps.Copy(collected, keys)
	}
	bundles, serials, err := dir.Issue(m.Job.Plan, collected)
	if err != nil {
		return nil, err
	}
	type delivery struct {
		Bundle string `json:"bundle,omitempty"`
		Serial string `json:"serial,omitempty"`
	}
	deliveries := map[string]delivery{}
	for host := range m.Job.Plan.Changes {
		sent := delivery{Serial: serials[etcdcerts.NodeFile(host)]}
		if bundle, ok := bundles[host]; ok {
			if sent.Bundle, err = sealJSON(m.Job.SealingKeys[host], forInstalling, host, bundle); err != nil {
				return nil, err
			}
		}
		deliveries[host] = sent
	}
	return deliveries, nil
}

func sealJSON(public, purpose, recipient string, secret any) (string, error) {
	text, err := json.Marshal(secret)
	if err != nil {
		return "", err
	}
	return seal.To(public, purpose, recipient, text)
}

func openJSON(dir etcdcerts.Directory, purpose, recipient, sealed string, into any) error {
	key, err := seal.Load(dir.Path)
	if err != nil {
		return fmt.Errorf("this host's sealing key is gone since it was inspected, so run again: %w", err)
	}
	text, err := key.Open(purpose, recipient, sealed)
	if err == nil && json.Unmarshal(text, into) != nil {
		err = errors.New("the sealed bundle holds something else than it should, and was refused: run again")
	}
	return err
}
