package kubecerts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/staticpod"
)

// Renewed says what [ControlPlaneHost.Renew] did.
type Renewed struct {
	Count           int    // of the renewals, which are made in order
	KeptIn          string // the folder of the old files
	IgnoredValidity bool   // this kubeadm issues only for a year
}

// Renew keeps the old files, and has kubeadm make new ones. It restarts nothing, and needs no API server.
func (h ControlPlaneHost) Renew(
	ctx context.Context, renewals []Renewal, validity time.Duration,
) (done Renewed, err error) {
	server, err := staticpod.Open(h.Layout.Manifest(APIServer))
	if err != nil {
		return done, err
	}
	dir, err := dirOf(server.Pod)
	if err != nil {
		return done, err
	}
	issue := kubeadm.Issue{
		Dir: dir, KubeconfigDir: h.Layout.KubernetesDir, Validity: validity,
		Advertised: server.Flag("advertise-address"), ServiceSubnet: server.Flag("service-cluster-ip-range"),
	}
	if issue.Version, err = h.Issuer.ConfigVersion(ctx); err != nil {
		return done, err
	}
	done.IgnoredValidity = issue.Version == kubeadm.V1beta3 && validity != 0 && validity != Year
	kept := filepath.Join(h.oldDir(), h.Clock.Now().UTC().Format("20060102T150405.000Z"))
	for _, renewal := range renewals {
		if err := eachFile(renewal, kept, keep); err != nil {
			return done, fmt.Errorf("cannot keep a copy of %s, so nothing was renewed: %w", renewal.File, err)
		}
	}
	done.KeptIn = kept
	for _, renewal := range renewals {
		if err := h.renewOne(ctx, renewal, issue); err != nil {
			// kubeadm writes in place, so a full disk can leave half a file.
			return done, errors.Join(fmt.Errorf("cannot renew %s, whose old files are in %s: %w", renewal.File, kept, err),
				eachFile(renewal, kept, putBack))
		}
		done.Count++
	}
	return done, nil
}

// Year is the life of a certificate when kubeadm is told no other.
const Year = 365 * 24 * time.Hour

func (h ControlPlaneHost) oldDir() string { return filepath.Join(h.Layout.KubernetesDir, "old-certs") }

// eachFile calls do with each of a certificate's files, and with the place of its copy under a folder.
func eachFile(renewal Renewal, kept string, do func(file, copied string) error) error {
	for _, file := range renewal.files() {
		// Only a key that was missing has nothing to copy.
		if err := do(file, filepath.Join(kept, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func keep(file, copied string) error {
	if err := os.MkdirAll(filepath.Dir(copied), 0o700); err != nil {
		return err
	}
	return errors.Join(safefile.Copy(file, copied), safefile.SyncDir(filepath.Dir(copied)))
}

// putBack leaves a file that is as it was alone, since a new date on it would call for a restart.
func putBack(file, copied string) error {
	old, err := os.ReadFile(copied)
	if now, _ := os.ReadFile(file); err != nil || bytes.Equal(old, now) {
		return err
	}
	return safefile.Write(file, old, safefile.Options{NewMode: 0o600})
}

func (h ControlPlaneHost) renewOne(ctx context.Context, renewal Renewal, issue kubeadm.Issue) (err error) {
	issue.Algorithm = renewal.Algorithm
	switch {
	case renewal.Name == "":
		err = h.refreshCopy()
	case len(renewal.NewNames) > 0:
		err = h.remakeServing(ctx, renewal, issue)
	default:
		err = h.Issuer.Renew(ctx, renewal.Name, issue)
	}
	if err != nil {
		return err
	}
	// kubeadm also succeeds when it has skipped a certificate.
	now := readLeaf(issue.Dir, renewal.Kind, renewal.File)
	if renewal.Name == "" {
		now = *cmp.Or(h.readCopy(issue.Dir), &Leaf{Damage: "it is no copy of admin.conf any more"})
	}
	switch {
	case now.Damage != "":
		return errors.New(now.Damage)
	case now.Misfit || now.External:
		return errors.New("the new certificate does not fit its key, or its CA")
	case now.Serial == renewal.Serial:
		return errors.New("it is still the old certificate")
	}
	return nil
}

// remakeServing works in a folder of its own, since kubeadm makes the pair only where there is none.
func (h ControlPlaneHost) remakeServing(ctx context.Context, renewal Renewal, issue kubeadm.Issue) error {
	dir, scratch := issue.Dir, filepath.Join(h.oldDir(), "scratch")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(filepath.Join(scratch, "etcd"), 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, file := range []func(dir, pair string) string{certFile, keyFile} {
		if err := os.Symlink(file(dir, renewal.CA), file(scratch, renewal.CA)); err != nil {
			return err
		}
	}
	issue.Dir, issue.Names = scratch, slices.Concat(renewal.Names, renewal.NewNames)
	for _, name := range renewal.Names {
		if domain, found := strings.CutPrefix(name, "kubernetes.default.svc."); found {
			issue.DNSDomain = cmp.Or(issue.DNSDomain, domain)
		}
	}
	if pod, err := h.openPod(Etcd); err == nil && renewal.Pod == Etcd {
		issue.Node = etcdSettings(pod)[etcdhost.Name] // kubeadm makes that the common name
	}
	if err := h.Issuer.MakeServing(ctx, renewal.Name, issue); err != nil {
		return err
	}
	made := readLeaf(scratch, renewal.Kind, certFile(scratch, renewal.Pair))
	if lacking := made.Lacks(issue.Names...); len(lacking) > 0 {
		return fmt.Errorf("kubeadm left out %s", strings.Join(lacking, ", "))
	}
	for _, file := range renewal.files() {
		text, err := os.ReadFile(filepath.Join(scratch, renewal.Pair+filepath.Ext(file)))
		if err == nil {
			err = safefile.Write(file, text, safefile.Options{NewMode: 0o600})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refreshCopy gives each copy the credentials of admin.conf. Its server, and whatever else the user added, stay.
func (h ControlPlaneHost) refreshCopy() error {
	admin, err := kube.ReadKubeconfig(h.Layout.AdminConf())
	if err != nil {
		return err
	}
	certificate, key := admin.InlineCredentials()
	copies := h.copies()
	if certificate == "" || key == "" || len(copies) == 0 {
		return fmt.Errorf("it or %s does not hold its certificate and key inline", h.Layout.AdminConf())
	}
	text := string(copies[0].Text)
	for _, copied := range copies {
		oldCertificate, oldKey := copied.InlineCredentials()
		text = strings.NewReplacer(oldCertificate, certificate, oldKey, key).Replace(text)
	}
	return safefile.Write(h.AdminCopy(), []byte(text), safefile.Options{})
}

// algorithmOf returns kubeadm's name for a kind of key, so that the new key is like the old.
func algorithmOf(key pki.KeySpec) string {
	switch key {
	case pki.KeySpec{Type: "rsa", Bits: 3072}, pki.KeySpec{Type: "rsa", Bits: 4096}:
		return fmt.Sprint("RSA-", key.Bits)
	case pki.KeySpec{Type: "ecdsa", Bits: 256}, pki.KeySpec{Type: "ecdsa", Bits: 384}:
		return fmt.Sprint("ECDSA-P", key.Bits)
	}
	return "RSA-2048"
}
