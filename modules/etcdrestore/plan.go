package etcdrestore

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdrestore"
	"keelson/modules/etcdhosts"
)

// plan is the planner's, with the snapshot and its way to the members that lack it.
type plan struct {
	*etcdrestore.Plan
	snapshot   *etcdrestore.Snapshot
	transfer   etcdhosts.Transfer
	mayGoAhead bool
}

func (p plan) HasWork() bool { return !p.IsDone && p.mayGoAhead }

func (r *request) plan(job *runner.Job) (plan, error) {
	inventory := job.Inventory
	hosts := operation.Distinct(inventory.Etcd, inventory.ControlPlane)
	if err := cmp.Or(inventory.RequireEtcd(), r.check(hosts, inventory.Batch)); err != nil {
		return plan{}, err
	}
	onController, err := runner.Once(job, func() (*etcdrestore.Snapshot, error) { return r.readOnController(job.Place) })
	if err != nil {
		return plan{}, err
	}
	token, _ := runner.Once(job, func() (string, error) { return "keelson-" + rand.Text(), nil })
	port := r.Ports[append(slices.Clone(inventory.ControlPlane), job.Host)[0]].API
	entries, err := runner.Survey(job, inspect, hosts, func(host string) inspection {
		return inspection{r.Wishes.Snapshot, port, slices.Contains(inventory.Etcd, host),
			slices.Contains(inventory.ControlPlane, host)}
	})
	if err != nil {
		return plan{}, err
	}
	input := &etcdrestore.Request{
		ControlPlane: inventory.ControlPlane, SaveSurvivor: r.Wishes.SaveSurvivor, Again: r.Wishes.Again,
		FreshToken: token, Off: r.Wishes.Off, Unrelated: r.Wishes.Unrelated, AcceptsForeign: r.Wishes.AcceptsForeign,
	}
	_, input.HasBegun = job.Origin()
	planned := plan{mayGoAhead: r.Wishes.Confirm || job.Check}
	if err = addHosts(input, inventory.Etcd, entries); err == nil {
		planned.transfer.From, err = r.addSnapshot(input, onController)
	}
	if err == nil {
		planned.Plan, err = etcdrestore.NewPlan(input)
	}
	if err != nil {
		return plan{}, fmt.Errorf("Nothing was changed: %w", err)
	}
	planned.snapshot = input.Snapshot
	planned.transfer.File, planned.transfer.To = input.Snapshot.File, map[string]string{}
	for _, host := range planned.Lacking {
		planned.transfer.To[host] = input.Surveys[host].CopyPath
	}
	return planned, nil
}

func (r *request) check(hosts, batch []string) error {
	if !filepath.IsAbs(r.Wishes.Snapshot) {
		return fmt.Errorf("etcd_restore_snapshot is %q: give the absolute path of a snapshot, on the controller or on "+
			"any member", r.Wishes.Snapshot)
	}
	if outside := operation.Without(hosts, batch); len(outside) > 0 {
		return fmt.Errorf("a restore needs every member and every control-plane host in one play, and this one lacks %s. "+
			"Run with no --limit and no serial, and take dead hosts out of the inventory", strings.Join(outside, ", "))
	}
	return nil
}

// readOnController returns nil when the controller lacks the snapshot.
func (r *request) readOnController(place operation.Place) (*etcdrestore.Snapshot, error) {
	if place != operation.OnController {
		return nil, nil
	}
	snapshot, err := etcdrestore.ReadSnapshot(r.Wishes.Snapshot)
	// A path that is meant for the members may be closed to the controller's user.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("on the controller, %w", err)
	}
	return snapshot, nil
}

func addHosts(input *etcdrestore.Request, members []string, entries map[string]finding) (err error) {
	input.Surveys = map[string]etcdrestore.Survey{}
	var obstacles []string
	for _, host := range slices.Sorted(maps.Keys(entries)) {
		found := entries[host]
		if input.Surveys[host] = found.Survey; found.Loss != "" {
			obstacles = append(obstacles, fmt.Sprintf("%s: it does not answer (%s). Bring it back, or if it is off for "+
				"good, take it out of the inventory", host, strings.Join(strings.Fields(found.Loss), " ")))
		} else if found.Problem() != "" {
			obstacles = append(obstacles, host+": "+found.Problem())
		}
	}
	if len(obstacles) > 0 {
		return errors.New(strings.Join(obstacles, "; "))
	}
	entryOf := func(host string) survey.Host { return entries[host].Host }
	input.Members, err = etcdhosts.Members(members, survey.MainEtcd, entryOf)
	return err
}

// addSnapshot returns the machine that has it.
func (r *request) addSnapshot(input *etcdrestore.Request, found *etcdrestore.Snapshot) (source string, err error) {
	path := r.Wishes.Snapshot
	for _, member := range input.Members {
		switch own := input.Surveys[member.Name].Snapshot; {
		case own == nil:
		case found == nil:
			source, found = member.Name, own
		case own.Checksum != found.Checksum:
			return "", fmt.Errorf("%s is one snapshot on %s, and another on %s. Give the one that you mean a name of its own",
				path, cmp.Or(source, "the controller"), member.Name)
		}
	}
	if input.Snapshot = cmp.Or(found, etcdrestore.Unfinished(path, input.Surveys)); input.Snapshot == nil {
		return "", etcdrestore.NoSnapshot(path, input.Surveys)
	}
	return source, nil
}

const onlyToFinish = "An earlier run has put the restored data in place. To finish that restore, which loses nothing " +
	"more, add -e etcd_restore_confirm=true."

// askForConfirmation runs the checks all the same, so that the user learns what else stands in the way.
func (p plan) askForConfirmation(job *runner.Job) error {
	if p.Loss == "" {
		return errors.New("Nothing was changed. " + onlyToFinish)
	}
	checkErr := job.Do(stepsOf(p.Checks)...)
	return errors.Join(checkErr, fmt.Errorf("Nothing was changed. A restore stops the control plane, "+
		"and loses %s. To go ahead, add -e etcd_restore_confirm=true", p.Loss))
}

func (p plan) conclusion(isPrediction bool) string {
	switch {
	case !isPrediction:
		return fmt.Sprintf("etcd runs on the data of %s. Run keelson.kube.cluster_status next.", p.snapshot.Describe())
	case p.Loss == "":
		return onlyToFinish
	}
	return fmt.Sprintf("A restore would lose %s. It runs only with -e etcd_restore_confirm=true.", p.Loss)
}
