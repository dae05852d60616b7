package etcdmembers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"keelson/internal/base/retry"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// Performer carries out a step on this host.
type Performer struct {
	etcdhost.Machine
	Step
	SnapshotDir       string
	APIServerManifest string
}

// Perform carries the step out.
func (p Performer) Perform(ctx context.Context) (etcdhost.Outcome, error) {
	switch p.Action {
	case CheckAPIServer:
		return etcdhost.Outcome{}, p.checkAPIServer(ctx)
	case Finish:
		return etcdhost.Outcome{}, p.Journal.finish(p.Machine.Unit)
	}
	setup, err := p.Read(ctx)
	if err != nil {
		return etcdhost.Outcome{}, err
	}
	settings := setup.Settings.With(p.Settings)
	switch p.Action {
	case Verify:
		return etcdhost.Outcome{}, p.verify(ctx, setup, settings)
	case Begin:
		return p.begin(ctx, settings)
	case MarkExisting:
		changed, err := p.WriteSettings(ctx, p.Settings)
		return etcdhost.Outcome{Changed: changed}, err
	case Prepare:
		return p.prepare(ctx, settings)
	case Join:
		return etcdhost.Outcome{Changed: true}, p.join(ctx, settings)
	case Move:
		return etcdhost.Outcome{Changed: true}, p.move(ctx, settings)
	case Remove:
		return etcdhost.Outcome{Changed: true}, p.remove(ctx, settings)
	case Retire:
		return p.retire(ctx, setup.Settings)
	}
	return etcdhost.Outcome{}, fmt.Errorf("there is no action %q", p.Action)
}

// verify also looks into the data directory of a host that has no settings, which the plan could not do.
func (p Performer) verify(ctx context.Context, setup etcdhost.Setup, settings etcdhost.Settings) error {
	if setup.Settings == nil {
		data, err := settings.ReadData()
		if p.Member.ID != 0 && (err != nil || data.HoldsAnything) {
			return errors.Join(err, fmt.Errorf("%s has no settings for %s, and %s is not empty, so the data of the member "+
				"%s may be there. Put its settings back, and start it",
				setup.Source, p.Name, settings[etcdhost.DataDir], p.Member))
		}
		if err := cmp.Or(err, p.checkIsOfThisCluster(data, settings)); err != nil {
			return err
		}
	}
	if err := p.CheckCanRun(ctx, settings); err != nil {
		return err
	}
	// Members that do not answer are for the steps to wait for: an earlier one may bring them back.
	if _, err := p.survey(ctx, settings); etcd.Refused(err) {
		return fmt.Errorf("the certificates of %s do not fit the members': run keelson.kube.etcd_certs: %w", p.Host, err)
	}
	return nil
}

func (p Performer) begin(ctx context.Context, settings etcdhost.Settings) (outcome etcdhost.Outcome, err error) {
	if p.Snapshot {
		member, _, err := settings.Connect(ctx)
		var taken etcdsnapshot.File
		if err == nil {
			taken, err = etcdsnapshot.Folder{Dir: p.SnapshotDir, Occasion: "before-members"}.Take(ctx, member)
		}
		if err != nil {
			return outcome, fmt.Errorf("no member was changed, as the snapshot failed. Set etcd_members_snapshot_dir, "+
				"or go without by etcd_members_snapshot=false: %w", err)
		}
		outcome = etcdhost.Outcome{Changed: true, Note: "The snapshot is " + taken.Path}
	}
	return outcome, p.Journal.write(p.Machine.Unit)
}

// survey finds the cluster that the plan was made for.
func (p Performer) survey(ctx context.Context, settings etcdhost.Settings) (*etcd.Cluster, error) {
	access, err := settings.Access()
	if err != nil {
		return nil, err
	}
	cluster, err := access.Survey(ctx, p.Seeds)
	var status etcd.Status
	if err == nil {
		status, err = cluster.Through.Status(ctx)
	}
	if err != nil {
		return nil, retry.Transientf("%s reaches no member with a quorum: %w", p.Host, err)
	}
	if status.ClusterID != p.ClusterID {
		return nil, fmt.Errorf("%s is now a member of another cluster: run again", cluster.Through.URL())
	}
	return cluster, nil
}

// await repeats a change on the live member list. etcd refuses any for a few seconds after a member has connected.
func (p Performer) await(
	ctx context.Context, settings etcdhost.Settings, what string, try func(*etcd.Cluster) error,
) error {
	return retry.Wait{Clock: p.Clock, Limit: p.Limit, For: what}.Until(ctx, func() error {
		cluster, err := p.survey(ctx, settings)
		if err != nil {
			return err
		}
		return try(cluster)
	})
}

func (p Performer) prepare(ctx context.Context, settings etcdhost.Settings) (outcome etcdhost.Outcome, err error) {
	// The first look keeps us from stopping what the plan did not see. The second is the one that counts.
	if err := p.checkDataIsSpare(ctx, settings); err != nil {
		return outcome, err
	}
	if err := p.Stop(ctx, settings); err != nil {
		return outcome, err
	}
	outcome.Changed = true
	if err := p.checkDataIsSpare(ctx, settings); err != nil {
		return outcome, err
	}
	aside, err := settings.SetDataAside("before-join", p.Clock.Now())
	if err != nil {
		return outcome, err
	} else if aside != "" {
		outcome.Note = "What was in the data directory is now " + aside
	}
	if left, err := settings.ReadData(); err != nil || left.MemberID != 0 {
		return outcome, errors.Join(err, fmt.Errorf("%s holds an old log: move that away", settings[etcdhost.WALDir]))
	}
	_, err = p.WriteSettings(ctx, p.Settings)
	return outcome, err
}

func (p Performer) checkDataIsSpare(ctx context.Context, settings etcdhost.Settings) error {
	return p.await(ctx, settings, "the member list", func(cluster *etcd.Cluster) error {
		data, err := settings.ReadData()
		if err != nil || !data.HoldsAnything {
			return err
		}
		if member, listed := cluster.Find(data.MemberID); listed && data.ClusterID == p.ClusterID {
			return fmt.Errorf("%s holds the data of the member %s, which the plan did not see. Make the settings of %s "+
				"name it, and run again", settings[etcdhost.DataDir], member, p.Name)
		}
		if data.InUse && data.ClusterID != p.ClusterID {
			return fmt.Errorf("another cluster's etcd runs on %s: stop it, or take this host out of the group",
				settings[etcdhost.DataDir])
		}
		return p.checkIsOfThisCluster(data, settings)
	})
}

func (p Performer) join(ctx context.Context, settings etcdhost.Settings) error {
	own := etcd.Member{Name: settings[etcdhost.Name], PeerURLs: settings.URLs(etcdhost.PeerURLs)}
	isOwn := func(member etcd.Member) bool { return slices.Contains(member.PeerURLs, own.PeerURLs[0]) }
	peers := []etcd.Member{own}
	err := p.await(ctx, settings, "etcd to take a learner", func(cluster *etcd.Cluster) error {
		if !slices.ContainsFunc(cluster.Members, isOwn) {
			if err := cluster.CompareData(ctx).Err(); err != nil {
				return err
			}
			if err := cluster.Through.AddLearner(ctx, own.PeerURLs); err != nil {
				return retry.Transient(err)
			}
		}
		peers = append(peers, slices.DeleteFunc(cluster.Members, isOwn)...)
		return nil
	})
	if err != nil {
		return err
	}
	first := etcdhost.Settings{
		etcdhost.InitialCluster: etcdhost.InitialClusterOf(peers), etcdhost.InitialState: "existing",
	}
	if _, err := p.WriteSettings(ctx, first); err != nil {
		return err
	}
	// The promotion comes last, so that a voter is a member with nothing left to do.
	if err := errors.Join(p.Enable(ctx), p.Start()); err != nil {
		return err
	}
	what := fmt.Sprintf("%s to catch up. The cluster is unharmed, as a learner has no vote. See the log of %s there, "+
		"and run again", p.Host, p.Name)
	err = p.await(ctx, settings, what, func(cluster *etcd.Cluster) error {
		i := slices.IndexFunc(cluster.Members, isOwn)
		switch {
		case i < 0:
			return retry.Transientf("%s is not listed", own.PeerURLs[0])
		case !cluster.Members[i].Answers:
			return retry.Transient(cluster.Members[i].Fault)
		case cluster.Members[i].IsLearner:
			return retry.Transient(cluster.Through.PromoteMember(ctx, cluster.Members[i].ID))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := p.AwaitVoting(ctx, settings); err != nil {
		return err
	}
	return p.await(ctx, settings, "the member list", func(cluster *etcd.Cluster) error {
		return cluster.CompareData(ctx).Err()
	})
}

func (p Performer) move(ctx context.Context, settings etcdhost.Settings) error {
	update := func(cluster *etcd.Cluster) error {
		if member, _ := cluster.Find(p.Member.ID); slices.Equal(member.PeerURLs, p.PeerURLs) {
			return nil
		}
		return retry.Transient(cluster.Through.UpdateMember(ctx, p.Member.ID, p.PeerURLs))
	}
	// A lone member must be up before it can be told. Any other is told first, so that its peers find it.
	if !p.Lone {
		err := p.await(ctx, settings, "etcd to take the new address", func(cluster *etcd.Cluster) error {
			member, listed := cluster.Find(p.Member.ID)
			if !listed {
				return fmt.Errorf("the member %s has been removed: run again", p.Member)
			}
			if err := cluster.MayRestart(member); err != nil {
				return err
			}
			return update(cluster)
		})
		if err != nil {
			return err
		}
	}
	if _, err := p.WriteSettings(ctx, p.Settings); err != nil {
		return err
	}
	if err := p.Stop(ctx, settings); err != nil {
		return err
	}
	if err := p.Start(); err != nil {
		return err
	}
	if err := p.AwaitVoting(ctx, settings); err != nil {
		return err
	}
	return p.await(ctx, settings, "the member to be seen at its new address", func(cluster *etcd.Cluster) error {
		if member, _ := cluster.Find(p.Member.ID); !member.IsHealthyVoter() {
			return retry.Transientf("%s is not healthy: %w", member, member.Fault)
		}
		return update(cluster)
	})
}

func (p Performer) remove(ctx context.Context, settings etcdhost.Settings) error {
	return p.await(ctx, settings, "etcd to remove "+p.Member.String(), func(cluster *etcd.Cluster) error {
		if member, _ := cluster.Find(p.Member.ID); p.WasDown && member.Answers {
			return fmt.Errorf("the member %s was down and has come back, so it was not removed: run again", member)
		}
		if err := cluster.Remove(ctx, p.Member); err != nil {
			return err
		}
		if !slices.ContainsFunc(cluster.Alarms(), func(alarm etcd.Alarm) bool { return alarm.Kind == etcd.Corrupt }) {
			return nil
		}
		return p.clearCorruption(ctx, settings)
	})
}

// clearCorruption clears the removed member's alarm, which would go on refusing every write. Before 3.6 the alarm may
// name no member, and then only the agreement of the rest shows that its cause has gone.
func (p Performer) clearCorruption(ctx context.Context, settings etcdhost.Settings) error {
	cluster, err := p.survey(ctx, settings)
	if err != nil {
		return err
	} else if _, isListed := cluster.Find(p.Member.ID); isListed {
		return retry.Transientf("%s is still listed", p.Member)
	}
	for _, alarm := range cluster.Alarms() {
		isMended := alarm.MemberID == p.Member.ID
		if _, isListed := cluster.Find(alarm.MemberID); !isListed && !isMended && p.IsEviction {
			comparison := cluster.CompareData(ctx)
			isMended = !comparison.Differs() && comparison.Doubt == ""
		}
		if isMended && alarm.Kind == etcd.Corrupt {
			if err := cluster.Through.ClearAlarm(ctx, alarm); err != nil {
				return retry.Transient(err)
			}
		}
	}
	return nil
}

// retire goes by the data, since the host may have been found only by an address that another has taken over.
func (p Performer) retire(ctx context.Context, settings etcdhost.Settings) (etcdhost.Outcome, error) {
	if settings == nil {
		return etcdhost.Outcome{}, nil
	}
	data, err := settings.ReadData()
	if err != nil || data.ClusterID != p.ClusterID || data.MemberID != p.Member.ID {
		return etcdhost.Outcome{Warning: fmt.Sprintf("%s does not hold the removed member's data, so its %s was left alone",
			p.Host, p.Name)}, err
	}
	if err := p.Stop(ctx, settings); err != nil {
		return etcdhost.Outcome{}, err
	}
	outcome := etcdhost.Outcome{Changed: true, Note: "Its data stays in " + settings[etcdhost.DataDir]}
	if !p.UsesSystemd() {
		outcome.Warning = fmt.Sprintf("%s on %s is stopped. Keep it from starting at boot yourself, since %sstart_command "+
			"is your own", p.Name, p.Host, p.Prefix)
		return outcome, nil
	}
	return outcome, p.Services.Disable(ctx, p.Name)
}
