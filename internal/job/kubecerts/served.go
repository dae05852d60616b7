package kubecerts

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"time"

	"keelson/internal/base/handshake"
	"keelson/internal/base/pki"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/staticpod"
)

// openPod reads the flags of the control plane's pods. Any other may have a command line of any kind.
func (h ControlPlaneHost) openPod(name string) (pod *staticpod.Pod, err error) {
	if slices.Contains(Pods(), name) {
		pod, err = staticpod.OpenPod(name, h.Layout.Manifest(name))
	} else {
		pod, err = staticpod.Named(h.Layout.ManifestDir(), name)
	}
	if err == nil {
		pod.Proc, pod.Clock = h.Proc, h.Clock
	}
	return pod, err
}

// etcdSettings has the variables of etcd's pod too. One that cannot be read has none.
func etcdSettings(pod *staticpod.Pod) etcdhost.Settings {
	settings, _ := etcdhost.SettingsOf(pod)
	return settings
}

// fileOf returns where the host has the file that a pod's flag names.
func fileOf(pod *staticpod.Pod, flag string) string {
	if pod.Name == Etcd {
		return etcdSettings(pod)[etcdhost.SettingOf(flag)]
	}
	return pod.File(flag)
}

// whyStale asks a server for its certificate. A client's cannot be asked for, so there the times decide.
func (h ControlPlaneHost) whyStale(ctx context.Context, pod *staticpod.Pod, state *State) string {
	if other, is := errors.AsType[*OtherCertificateError](h.checkServed(ctx, pod)); is {
		return other.Error()
	}
	started, isRunning := pod.StartedAt()
	for _, leaf := range state.Leaves {
		info, err := os.Stat(leaf.File)
		if !isRunning || !slices.Contains(state.Readers(leaf), pod.Name) || err != nil {
			continue
		}
		// A time in the future says only that the clock was set back, and no restart would mend that.
		if info.ModTime().After(started) && info.ModTime().Before(time.Now()) && !keepsSameCertificate(pod, leaf) {
			return fmt.Sprintf("%s started before %s was last written", pod.Name, leaf.File)
		}
	}
	return ""
}

// keepsSameCertificate is true of a pod whose kubeconfig was replaced for another reason, as kubespray replaces
// admin.conf after kube-vip has started. The pod's mount still shows the file that it read.
func keepsSameCertificate(pod *staticpod.Pod, leaf Leaf) bool {
	seen := pod.AsSeen(leaf.File)
	if leaf.Pod == pod.Name || seen == "" || isSameFile(seen, leaf.File) {
		return false
	}
	certificate, err := readClientCertificate(seen)
	return err == nil && pki.Serial(certificate) == leaf.Serial
}

// checkServed returns nil when the pod serves what its manifest names, or serves nothing of kubeadm's.
func (h ControlPlaneHost) checkServed(ctx context.Context, pod *staticpod.Pod) error {
	var link, file string
	switch pod.Name {
	case Etcd:
		link, file = cmp.Or(etcdSettings(pod).URLs(etcdhost.ListenClients)...), fileOf(pod, "cert-file")
	case APIServer:
		server, err := staticpod.Open(h.Layout.Manifest(APIServer))
		if err != nil {
			return err
		}
		link, file = server.ReadyURL, pod.File("tls-cert-file")
	default:
		return nil
	}
	return CheckServed(ctx, pod.Name, link, file)
}

// OtherCertificateError says that a process serves another certificate than its file holds.
type OtherCertificateError struct {
	Process, File  string
	Served, OnDisk *x509.Certificate
}

func (e *OtherCertificateError) Error() string {
	return fmt.Sprintf("%s serves a certificate that ends on %s, and not the one in %s, which ends on %s",
		e.Process, Day(e.Served.NotAfter), e.File, Day(e.OnDisk.NotAfter))
}

// CheckServed returns nil when the process at a URL serves the certificate in a file.
func CheckServed(ctx context.Context, process, link, file string) error {
	onDisk, err := ReadCertificate(file)
	if err != nil {
		return err
	}
	address, err := url.Parse(link)
	if err != nil {
		return err
	}
	served, err := handshake.Served(ctx, address.Host)
	if err != nil || served.Equal(onDisk) {
		return err
	}
	return &OtherCertificateError{process, file, served, onDisk}
}
