package etcdhost

import (
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/engine/match"
)

// CheckCanRun returns nil when the host has all that a member with these settings needs. It changes nothing.
func (m Machine) CheckCanRun(ctx context.Context, settings Settings) error {
	setup, err := m.Read(ctx)
	if err != nil {
		return err
	}
	if !setup.InPod {
		if err := m.checkUnit(setup); err != nil {
			return err
		}
		if _, err := m.planWriting(setup, setup.Settings.Lacks(settings)); err != nil {
			return err
		}
	}
	if disk := m.FindUnmounted(settings); disk != nil {
		return disk.Err()
	}
	if settings.ForcesNewCluster() {
		return fmt.Errorf("%s sets %s, so its start would drop every other member: take that out",
			setup.Source, "--"+flagOf(ForceNewCluster)+" or "+ForceNewCluster)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if path := settings[name]; strings.HasPrefix(name, "ETCD_") && strings.HasSuffix(name, "_FILE") && path != "" {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("%s needs %s: run keelson.kube.etcd_certs: %w", m.Name, name, err)
			}
		}
	}
	if err := checkCovers(settings[CertFile], settings.URLs(ClientURLs)); err != nil {
		return err
	}
	if err := checkCovers(settings[PeerCertFile], settings.URLs(PeerURLs)); err != nil {
		return err
	}
	return settings.checkPortsAreOurs()
}

func (m Machine) checkUnit(setup Setup) error {
	switch {
	case !m.UsesSystemd():
		return nil
	case setup.unit == nil:
		return fmt.Errorf("installing etcd is the installer's job, and we cannot find the unit %s: install it", m.Name)
	case setup.unit.IsOutdated:
		return fmt.Errorf("the files of the unit %s have changed since systemd read them, so a start and the next boot "+
			"would differ: run `systemctl daemon-reload`", m.Name)
	}
	path := setup.unit.Commands[0][0]
	if _, err := exec.LookPath(path); err != nil {
		return fmt.Errorf("installing etcd is the installer's job, and the unit %s runs %s, which is missing: install it",
			m.Name, path)
	}
	return nil
}

func checkCovers(path string, links []string) error {
	if path == "" {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	certificates, _ := pki.Decode(text)
	if len(certificates) == 0 {
		return fmt.Errorf("%s holds no certificate: run keelson.kube.etcd_certs", path)
	}
	certificate, err := x509.ParseCertificate(certificates[0])
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, link := range links {
		if strings.HasPrefix(link, "https:") && certificate.VerifyHostname(match.HostOf(link)) != nil {
			return fmt.Errorf("%s lacks the address %s: run keelson.kube.etcd_certs", path, match.HostOf(link))
		}
	}
	return nil
}

// checkPortsAreOurs finds an etcd that runs here by settings that we have not seen, and a listener that cannot bind.
func (s Settings) checkPortsAreOurs() error {
	for _, link := range s.URLs(ListenPeers) {
		if host := match.HostOf(link); IsParticular(host) && !slices.Contains(LocalAddresses(), host) {
			return fmt.Errorf("etcd is to listen on %s, which is no address of this host: correct its `ip`", host)
		}
		before, err := s.ReadData()
		if err != nil || before.InUse || !IsListening(fromHere(link)) {
			continue
		}
		// A member that crashes and starts again listens a moment before it opens its data.
		time.Sleep(time.Second)
		if after, _ := s.ReadData(); !after.InUse && IsListening(fromHere(link)) {
			return fmt.Errorf("something listens on %s and does not use %s, such as another cluster's etcd: "+
				"stop it, or take this host out of the group", link, s[DataDir])
		}
	}
	return nil
}

// Knock returns nil when anything accepts a connection at a URL.
func Knock(link string) error {
	address, err := url.Parse(link)
	if err != nil {
		return err
	}
	connection, err := net.DialTimeout("tcp", address.Host, 3*time.Second)
	if err == nil {
		connection.Close()
	}
	return err
}

// IsListening is for a caller that does not need the cause.
func IsListening(link string) bool { return Knock(link) == nil }
