package etcdcerts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"keelson/internal/etcdcerts"
	"keelson/internal/etcdhealth"
)

// rotation tells the role what follows the files of a stage.
type rotation struct {
	Resumed         bool              `json:"resumed"`
	Stages          []string          `json:"stages"` // this one, and those to come
	Plan            []string          `json:"plan"`
	RestartsMembers bool              `json:"restarts_members"`
	RestartsClients bool              `json:"restarts_clients"`
	URLs            map[string]string `json:"urls"`
}

func (c *cluster) rotation(plan *etcdcerts.Plan, goal etcdcerts.Stage) (*rotation, error) {
	if len(plan.Failures) > 0 {
		return nil, failures(plan, slices.Sorted(maps.Keys(plan.Failures))...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Inspections)) {
		if found := c.Inspections[name]; found.HasAPIServer && !found.HasHook {
			return nil, fmt.Errorf("%s runs kube-apiserver, which loses etcd unless it is restarted during a rotation: set etcd_certs_client_restart_command", name)
		}
	}
	stage := max(plan.Stage, goal)
	r := &rotation{
		Resumed: plan.Stage != etcdcerts.Steady, URLs: map[string]string{},
		RestartsMembers: stage.RestartsMembers(), RestartsClients: stage.RestartsClients(),
	}
	members, addresses := c.Groups.Members(), c.addresses()
	for _, name := range members {
		var err error
		if r.URLs[name], err = addresses.EtcdClientURL(name); err != nil {
			return nil, err
		}
	}
	for ; stage <= etcdcerts.Finish; stage++ {
		line := stage.String() + ": " + map[etcdcerts.Stage]string{
			etcdcerts.Trust:   fmt.Sprintf("add the new CA to ca.pem on %d hosts", len(c.Inspections)),
			etcdcerts.Reissue: fmt.Sprintf("issue %d certificates from it, keeping their keys", 2*len(members)+len(c.Clients)),
			etcdcerts.Drop:    "take the old CA out of ca.pem, and keep it on the members as ca-old-*.pem",
			etcdcerts.Finish:  "remove ca-next.pem and its key, which mark the rotation",
		}[stage]
		if stage.RestartsMembers() {
			line += "; restart etcd on " + strings.Join(members, ", ") + ", one at a time"
		}
		if stage.RestartsClients() {
			line += "; run the clients' restart command"
		}
		r.Stages, r.Plan = append(r.Stages, stage.String()), append(r.Plan, line)
	}
	return r, nil
}

// unhealthy returns why each member that does not serve does not.
func unhealthy(dir etcdcerts.Directory, m message) (map[string]string, error) {
	config, err := dir.ClientTLS(m.Host)
	if err != nil {
		return nil, err
	}
	faults := map[string]string{}
	for name, url := range m.URLs {
		// A few seconds let an election that the last restart set off come to its end.
		if err := etcdhealth.Wait(etcdhealth.Member{URL: url, TLS: config}.Check, 3*time.Second); err != nil {
			faults[name] = err.Error()
		}
	}
	return faults, nil
}

func describeFaults(faults map[string]string) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		lines = append(lines, name+": "+faults[name])
	}
	return strings.Join(lines, "; ")
}

// health refuses to begin on an unhealthy cluster, and returns the order of restarts. A rotation
// that was killed may have left a member stopped, so one that resumes restarts such members first.
func health(dir etcdcerts.Directory, m message) ([]string, error) {
	faults, err := unhealthy(dir, m)
	if err != nil {
		return nil, err
	}
	if len(faults) > 0 && !m.Resumed {
		return nil, fmt.Errorf("a rotation begins only on a healthy cluster, so mend these members first. %s", describeFaults(faults))
	}
	healthy := slices.DeleteFunc(slices.Sorted(maps.Keys(m.URLs)), func(name string) bool { return faults[name] != "" })
	return append(slices.Sorted(maps.Keys(faults)), healthy...), nil
}

// restart runs the user's command. Given the members' URLs it is for etcd itself, and guards the quorum.
func restart(dir etcdcerts.Directory, m message, patience time.Duration) error {
	if len(m.URLs) == 0 {
		return runCommand(m.Command, patience)
	}
	faults, err := unhealthy(dir, m)
	if err != nil {
		return err
	}
	if len(faults) > 0 && faults[m.Host] == "" {
		return fmt.Errorf("%s was not restarted, as that could cost the quorum: mend these members, and run the rotation again. %s", m.Host, describeFaults(faults))
	}
	config, err := dir.NextClientTLS()
	if err != nil {
		return err
	}
	// After the first stage the old process serves such a client too, and a command may return before etcd stops.
	member := etcdhealth.Member{URL: m.URLs[m.Host], TLS: config}
	before := member.Started()
	if err := runCommand(m.Command, patience); err != nil {
		return err
	}
	if err := etcdhealth.Wait(func() error { return member.CheckRestarted(before) }, patience); err != nil {
		return fmt.Errorf("%s has not restarted and served a client of the new CA within %s: check that etcd_certs_restart_command restarts etcd, "+
			"and that etcd trusts this directory's ca.pem, then run the rotation again: %w", m.Host, patience, err)
	}
	return nil
}

func runCommand(line string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.WaitDelay = time.Second // a daemon that it starts may keep the output open
	output, err := command.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the restart command failed, so mend it and run the rotation again: %w: %s", errors.Join(err, ctx.Err()), strings.TrimSpace(string(output)))
	}
	return nil
}
