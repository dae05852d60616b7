package etcdcerts

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/handshake"
	"keelson/internal/base/process"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcd/rolling"
	"keelson/internal/system/staticpod"
	"keelson/modules/etcdcerts/onhost"
)

// memberRestart is a message for each member.
type memberRestart struct {
	Units   []unit // etcd, and perhaps etcd-events, which shares its certificates
	Limit   time.Duration
	Resumed bool
}

// unit is one etcd cluster, as one of its hosts restarts it.
type unit struct {
	Name     string
	Prefix   string // of its variables, for messages
	Command  string
	Roster   rolling.Roster
	HTTPPort int
}

func (u unit) guard(config *tls.Config) rolling.Guard {
	return rolling.Guard{Access: etcd.Access{TLS: config, HTTPPort: u.HTTPPort}, Roster: u.Roster, Clock: clock.System{}}
}

// clientRestart is a message for each host that has clients to restart.
type clientRestart struct {
	Command string   // the user's; with none, we restart kube-apiserver ourselves
	Others  []string // where the other API servers say that they are ready
	Limit   time.Duration
}

type memberRequest struct {
	Assignment onhost.Assignment `from:"mail"`
	Restart    memberRestart     `from:"mail"`
}

var checkMembers = runner.NewAction(operation.Spec{Name: "etcd_certs.check_members"}, runner.Predicts, runCheckMembers)

type checkMembersRequest struct {
	memberRequest
	Snapshot snapshotSettings `from:"variables" of:"target"`
}

// runCheckMembers refuses to begin on an unhealthy cluster. A rotation that was killed may
// have left a member stopped, so one that resumes restarts such members first. The reply is that order.
func runCheckMembers(run *runner.Work, r *checkMembersRequest, _ runner.Nothing) ([]string, error) {
	config, err := handshake.Config(onhost.Expanded(r.Assignment.Directory).Admin(run.Host))
	if err != nil {
		return nil, err
	}
	down := rolling.Faults{}
	for _, u := range r.Restart.Units {
		faults, err := u.guard(config).Faults(context.Background())
		if err != nil {
			return nil, fmt.Errorf("the members of %s are not the inventory's, so nothing was changed. %w",
				u.Name, err)
		}
		if err := u.checkGivesMetrics(config, faults); err != nil {
			return nil, err
		}
		if len(faults) > 0 && !r.Restart.Resumed {
			return nil, fmt.Errorf("%s: a rotation begins only on a healthy cluster, "+
				"so mend these members first. %s", u.Name, faults)
		}
		maps.Copy(down, faults)
	}
	var members []string
	for _, member := range r.Restart.Units[0].Roster {
		members = append(members, member.Name)
	}
	first := slices.Sorted(maps.Keys(down))
	slices.Sort(members)
	r.takeSnapshot(run)
	return operation.Distinct(first, members), nil
}

// checkGivesMetrics asks the healthy members for what tells a restarted process from the old one.
func (u unit) checkGivesMetrics(config *tls.Config, faults rolling.Faults) error {
	for _, member := range u.Roster {
		if faults[member.Name] != nil {
			continue
		}
		if _, err := u.guard(config).Access.At(member.ClientURL).ProcessID(context.Background()); err != nil {
			return fmt.Errorf("%s gives no metrics, so a restart could not be confirmed: %w. Set %shttp_port to the "+
				"port of its --listen-client-http-urls, or to 0 if it has none", member.Name, err, u.Prefix)
		}
	}
	return nil
}

var restartMember = runner.NewAction(
	operation.Spec{Name: "etcd_certs.restart_member"}, runner.Changes, runRestartMember)

func runRestartMember(run *runner.Work, r *memberRequest, _ runner.Nothing) (reply runner.Nothing, err error) {
	ctx, directory, units := context.Background(), onhost.Expanded(r.Assignment.Directory), r.Restart.Units
	admin, err := handshake.Config(directory.Admin(run.Host))
	if err != nil {
		return reply, err
	}
	nextCAsClient, err := handshake.Config(directory.NextClient())
	if err != nil {
		return reply, err
	}
	// The first command may restart both units, so both are checked and noted before it.
	before := make([]rolling.Process, len(units))
	for i, u := range units {
		if err := u.guard(admin).MayRestart(ctx, run.Host); err != nil {
			return reply, fmt.Errorf("%s on %s was not restarted, as that could cost the quorum: "+
				"mend the cluster, and run the rotation again. %w", u.Name, run.Host, err)
		}
		before[i] = u.guard(nextCAsClient).ProcessOf(ctx, run.Host)
	}
	run.Did(run.Label)
	for i, u := range units {
		if i > 0 && before[i].IsGone(ctx) {
			u.Command = ""
		}
		if err := u.restart(ctx, run.Host, before[i], r.Restart.Limit); err != nil {
			return reply, err
		}
	}
	return reply, nil
}

// restart waits for a new process, since after the first stage the old one serves a client of the next CA too.
func (u unit) restart(ctx context.Context, host string, before rolling.Process, limit time.Duration) error {
	if err := runCommand(ctx, u.Prefix+"restart_command", u.Command, limit); err != nil {
		return err
	}
	if err := clock.Await(ctx, clock.System{}, limit, func() error { return before.CheckReplaced(ctx) }); err != nil {
		return fmt.Errorf("%s has not restarted and served a client of the new CA within %s: check that "+
			"%srestart_command restarts %s, and that it trusts this directory's ca.pem, then run the rotation again: %w",
			host, limit, u.Prefix, u.Name, err)
	}
	return nil
}

func runCommand(ctx context.Context, variable, command string, limit time.Duration) error {
	if err := process.RunShell(ctx, command, limit); err != nil {
		return fmt.Errorf("%s failed, so mend it and run the rotation again: %w", variable, err)
	}
	return nil
}

var restartClients = runner.NewAction(
	operation.Spec{Name: "etcd_certs.restart_clients"}, runner.Changes, runRestartClients)

type restartClientsRequest struct {
	Assignment onhost.Assignment `from:"mail"`
	Restart    clientRestart     `from:"mail"`
}

func runRestartClients(run *runner.Work, r *restartClientsRequest, _ runner.Nothing) (none runner.Nothing, err error) {
	if err = r.Restart.perform(context.Background(), r.Assignment.Manifest); err == nil {
		run.Did(run.Label)
	}
	return none, err
}

func (c clientRestart) perform(ctx context.Context, manifest string) error {
	if c.Command != "" {
		return runCommand(ctx, rolePrefix+"client_restart_command", c.Command, c.Limit)
	}
	server, err := staticpod.Open(manifest)
	if err != nil {
		return err
	}
	return server.Restart(ctx, staticpod.Peers{Ready: c.Others}, c.Limit)
}
