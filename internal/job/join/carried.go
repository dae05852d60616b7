package join

import (
	"context"
	"os"

	"keelson/internal/base/safefile"
	"keelson/internal/job/join/carry"
)

// prepareFiles refuses a control plane that lacks a file which it cannot get.
func (j *joiner) prepareFiles(offer carry.Offer) (carry.Plan, error) {
	plan, err := carry.Prepare(j.Layout, offer, j.PatchesDir)
	for _, warning := range plan.Warnings {
		j.warnf("%s", warning)
	}
	return plan, err
}

// predictFiles lists what a peer has offered. Without an offer, only the cluster could say what is needed.
func (j *joiner) predictFiles(ctx context.Context) error {
	if j.Offer == nil {
		return nil
	}
	plan, err := j.prepareFiles(*j.Offer)
	if err == nil {
		err = j.placeFiles(plan)
	}
	if err == nil {
		err = j.giveRootAKubeconfig(ctx)
	}
	return err
}

func (a *attempt) planCarriedFiles(context.Context) (err error) {
	if a.Offer != nil {
		a.carried, err = a.prepareFiles(*a.Offer)
	} else {
		a.carried, err = a.prepareFiles(carry.Needs(a.Layout, a.cluster.config))
	}
	return err
}

func (a *attempt) placeCarriedFiles(context.Context) error { return a.placeFiles(a.carried) }

func (j *joiner) placeFiles(plan carry.Plan) error {
	for _, step := range plan.Steps {
		if step.Description != "" {
			j.report.Actions = append(j.report.Actions, step.Description)
		}
		if step.Copies != "" {
			j.report.Carried = append(j.report.Carried, step.Copies)
		}
		if j.Check {
			continue
		}
		if err := step.Apply(j.Contents); err != nil {
			return err
		}
	}
	return nil
}

// giveRootAKubeconfig copies the host's own admin.conf, as kubespray does. One that root has already is root's.
func (j *joiner) giveRootAKubeconfig(context.Context) error {
	if !j.WantsRootKubeconfig || exists(j.RootKubeconfig) {
		return nil
	}
	return j.change("copy admin.conf to "+j.RootKubeconfig, func() error {
		text, err := os.ReadFile(j.Layout.AdminConf())
		if err != nil {
			return err
		}
		return safefile.WriteWithDir(j.RootKubeconfig, text, 0o700, safefile.Options{NewMode: 0o600})
	})
}
