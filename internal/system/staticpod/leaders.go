package staticpod

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/system/kube"
)

// leaderPatience covers kubelet's back-off for a container's third restart, which is a rotation's last.
const leaderPatience = time.Minute

// endLeaders ends this host's controller manager and scheduler where they lead, once its API server is back.
//
// After a long absence they exit by themselves. After a short one they keep the lead with watches that are backing off,
// for a minute or more, and the controller manager then marks healthy Nodes and their pods as not ready.
func (p *Pod) endLeaders(ctx context.Context) {
	for _, name := range []string{"kube-controller-manager", "kube-scheduler"} {
		client, err := OpenPod(name, filepath.Join(filepath.Dir(p.Manifest.Path), name+".yaml"))
		if err != nil {
			continue // it runs elsewhere, or not at all
		}
		client.Proc, client.Clock = p.Proc, p.Clock
		stop, _ := client.aboutToStop() // a list that cannot be read is empty
		if len(stop.old) == 0 || client.isStandby(ctx, p.serverURL()) || !stop.old[0].Terminate() {
			continue
		}
		// kubelet starts it again in any case, and another host's takes the lead meanwhile.
		_ = clock.Await(ctx, p.Clock, leaderPatience, func() error {
			if isRunning, _ := client.IsRunning(); !isRunning {
				return errors.New("it has not started again")
			}
			return stop.checkGone()
		})
	}
}

// isStandby is false where that is not known.
func (p *Pod) isStandby(ctx context.Context, server string) bool {
	config, err := kube.ReadKubeconfig(p.File("kubeconfig"))
	if err != nil {
		return false
	}
	certificate, _ := config.Certificate() // without one, the server refuses
	holder, err := kube.Dial(server, kube.Credentials{CAs: config.CAs, Certificate: certificate}).Leader(ctx, p.Name)
	host, _ := os.Hostname() // the kernel always has one
	return err == nil && !strings.HasPrefix(holder, host+"_")
}
