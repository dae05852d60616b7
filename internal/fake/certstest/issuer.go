package certstest

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/kubeadm"
)

// makeCertificates has the fake API's one CA sign everything, and dates the files before the pods' start.
func (h *Host) makeCertificates() {
	for _, ca := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		h.Write(h.Dir+"/"+ca+".crt", h.API.CA.CertPEM)
		h.Write(h.Dir+"/"+ca+".key", h.API.CA.KeyPEM)
	}
	for name := range strings.FieldsSeq("etcd-server etcd-peer apiserver-etcd-client apiserver front-proxy-client " +
		"admin.conf controller-manager.conf scheduler.conf") {
		h.Issue(name, kubecerts.Year)
	}
	never := time.Now().Add(100 * kubecerts.Year)
	h.Write(h.Layout.KubeletConf(), h.API.CA.Kubeconfig(h.server(), "system:node:cp1", never))
	h.check(filepath.WalkDir(h.Layout.KubernetesDir, func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
	}))
}

// Issue makes one of kubeadm's certificates, by the name that "kubeadm certs renew" takes.
func (h *Host) Issue(name string, life time.Duration) { h.issue(h.Dir, name, life, []string{Address}) }

func (h *Host) issue(dir, name string, life time.Duration, names []string) {
	ends := time.Now().Add(life)
	if strings.HasSuffix(name, ".conf") {
		h.Write(filepath.Join(h.Layout.KubernetesDir, name), h.API.CA.Kubeconfig(h.server(), name, ends))
		return
	}
	_, caKey := pki.Decode([]byte(h.API.CA.KeyPEM))
	key, keyText, err := pki.KeySpec{Type: "ecdsa", Bits: 256}.Generate()
	h.check(err)
	profile := pki.Profile{CommonName: name, Names: names, Server: true, NotAfter: ends}
	signer := pki.Signer{Certificate: h.API.CA.Certificate, Key: caKey}
	certificate, err := signer.Issue(profile, key.Public(), time.Now().Add(min(0, 2*life)))
	h.check(err)
	h.Write(pairPath(dir, name)+".key", string(keyText))
	h.Write(pairPath(dir, name)+".crt", string(pki.Encode(certificate.Raw)))
}

func pairPath(dir, name string) string {
	if rest, isEtcds := strings.CutPrefix(name, "etcd-"); isEtcds {
		return dir + "/etcd/" + rest
	}
	return dir + "/" + name
}

type issuer struct{ host *Host }

func (issuer) ConfigVersion(context.Context) (kubeadm.ConfigVersion, error) {
	return kubeadm.V1beta4, nil
}

func (i issuer) Renew(_ context.Context, name string, issue kubeadm.Issue) error {
	if i.host.OnRenew != nil {
		if err := i.host.OnRenew(name); err != nil {
			return err
		}
	}
	var names []string
	if old, err := kubecerts.ReadCertificate(pairPath(issue.Dir, name) + ".crt"); err == nil {
		names = pki.Names(old)
	}
	i.host.issue(issue.Dir, name, cmp.Or(issue.Validity, kubecerts.Year), names)
	return nil
}

func (i issuer) MakeServing(_ context.Context, name string, issue kubeadm.Issue) error {
	i.host.issue(issue.Dir, name, cmp.Or(issue.Validity, kubecerts.Year), issue.Names)
	return nil
}
