package localproxy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/safefile"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Machine is the host whose proxy is changed.
type Machine struct {
	kubeadm.Machine
	Proc string // the proc file system
}

// On completes a machine with the real host's processes.
func On(machine kubeadm.Machine) Machine { return Machine{machine, "/proc"} }

// Change is an edit of a proxy's upstreams. From and To are the same when only the restart is owed.
type Change struct {
	Config   string
	From, To []string

	proxy *Proxy
	text  string
}

// Describe returns what is changed, from what and to what.
func (c *Change) Describe() (where, from, to string) {
	if slices.Equal(c.From, c.To) {
		return "the pod that reads " + c.Config, "one with an earlier configuration", "a new one"
	}
	return "the upstreams in " + c.Config, strings.Join(c.From, ", "), strings.Join(c.To, ", ")
}

// Answers reports whether this host reaches an API server at a URL. No credential is sent.
func (h Machine) Answers(ctx context.Context, server string) bool {
	_, err := h.Dial(server, kube.Credentials{Anonymous: true}).ClusterInfo(ctx)
	return err == nil || kube.IsDenied(err) || errors.Is(err, kube.ErrNotFound)
}

// Plan returns what the host's proxy needs, or nil when it needs nothing or there is none.
func (h Machine) Plan(ctx context.Context, roster Roster) (*Change, error) {
	proxy, err := Read(h.Layout.ManifestDir())
	if proxy == nil {
		return nil, err
	}
	text, upstreams, err := h.edit(ctx, proxy.config, roster)
	if err != nil {
		return nil, fmt.Errorf("%s was left alone: %w", proxy.Config, err)
	} else if text == proxy.config.text && !proxy.IsBehind {
		return nil, nil
	}
	change := &Change{Config: proxy.Config, From: proxy.Upstreams, To: upstreams, proxy: proxy, text: text}
	return change, proxy.pod.CheckSole()
}

// edit refuses a list that would cut the host off.
func (h Machine) edit(ctx context.Context, before *config, roster Roster) (text string, upstreams []string, err error) {
	answers := func(upstream string) bool { return h.Answers(ctx, "https://"+upstream) }
	wanted := roster.upstreams(before.upstreams(), answers)
	for _, server := range wanted {
		upstreams = append(upstreams, server.address)
	}
	if slices.Equal(upstreams, before.upstreams()) && before.kind == Nginx {
		return before.text, upstreams, nil
	}
	if text, err = before.with(wanted); err == nil && text != before.text && !slices.ContainsFunc(upstreams, answers) {
		err = errors.New("this host reaches the API server of no control-plane host that stays in the inventory: " +
			"check their addresses there and the way to them, and run again")
	}
	return text, upstreams, err
}

// Apply returns once a proxy that was serving listens again. A kill between the two writes leaves the proxy behind,
// which the next plan sees.
func (h Machine) Apply(ctx context.Context, change *Change, limit time.Duration) error {
	proxy := change.proxy
	manifest, err := withChecksum(proxy.pod.Manifest, proxy.Kind, change.text)
	if err != nil {
		return err
	}
	old := h.listener(proxy.config.port())
	if err := safefile.Write(proxy.Config, []byte(change.text), safefile.Options{}); err != nil {
		return err
	}
	if err := safefile.Write(proxy.pod.Manifest.Path, manifest, safefile.Options{}); err != nil {
		return err
	}
	if runs, err := h.Services.IsRunning(ctx, "kubelet"); err != nil || !runs || old == "" {
		return err
	}
	return clock.Await(ctx, h.Clock, limit, func() error {
		if now := h.listener(proxy.config.port()); now == "" || now == old {
			return fmt.Errorf("no new %s listens on port %s after %s: see the log of kubelet, and of the pod %s",
				proxy.Kind, proxy.config.port(), limit, proxy.pod.Name)
		}
		return nil
	})
}

// listener returns the inode of the socket that listens on a port of 127.0.0.1, or nothing. It tells one proxy from
// the next, which a process's name cannot do on a host that also runs an ingress controller.
func (h Machine) listener(port string) string {
	const local, state, inode, listening = 1, 3, 9, "0A"
	number, _ := strconv.Atoi(port)
	table, _ := os.ReadFile(filepath.Join(h.Proc, "net/tcp")) // without it, there is nothing to wait for
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) > inode && fields[local] == fmt.Sprintf("0100007F:%04X", number) && fields[state] == listening {
			return fields[inode]
		}
	}
	return ""
}
