package etcdcerts

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"keelson/internal/base/pki"
)

// Admin returns the means for a member to talk to etcd, as its admin.
func (d Directory) Admin(member string) (pki.Client, error) {
	admin, issuers, err := d.readChain(pairName("admin", member))
	if err != nil {
		return pki.Client{}, err
	}
	return d.client(admin, issuers...)
}

// NextClient returns a client of the next CA, which exists in memory alone. An etcd
// that accepts it has truly been restarted onto the new ca.pem.
func (d Directory) NextClient() (pki.Client, error) {
	next, _, err := d.readChain(nextPair)
	if err != nil {
		return pki.Client{}, err
	}
	key, _, err := pki.KeySpec{Type: "ecdsa", Bits: 256}.Generate()
	if err != nil {
		return pki.Client{}, err
	}
	profile := pki.Profile{CommonName: "etcd-rotation-check", NotAfter: time.Now().Add(24 * time.Hour)}
	if admin, _, err := d.readChain(pairName("admin", d.Host)); err == nil {
		profile.Names = pki.Names(admin.Certificate) // etcd may ask for one of them
	}
	certificate, err := next.Issue(profile, key.Public(), time.Now())
	if err != nil {
		return pki.Client{}, err
	}
	return d.client(pki.Signer{Certificate: certificate, Key: key})
}

// readChain also returns the certificates that follow the pair's own, such as an intermediate CA's.
func (d Directory) readChain(name string) (pki.Signer, []*x509.Certificate, error) {
	cert, _, _ := d.read(certFile(name))
	key, _, _ := d.read(keyFile(name))
	certs, signer := pki.Decode(slices.Concat(cert, []byte("\n"), key))
	if pki.Parse(certs) == nil || signer == nil {
		return pki.Signer{}, nil, fmt.Errorf("%s or its key cannot be read: run keelson.kube.etcd_certs first",
			d.pathOf(certFile(name)))
	}
	return pki.Signer{Certificate: pki.Parse(certs)[0], Key: signer}, pki.Parse(certs)[1:], nil
}

func (d Directory) client(client pki.Signer, issuers ...*x509.Certificate) (pki.Client, error) {
	trusted, _, err := d.read(certFile(caPair))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted)
	chain := [][]byte{client.Certificate.Raw}
	for _, issuer := range issuers {
		chain = append(chain, issuer.Raw)
	}
	return pki.Client{Chain: chain, Key: client.Key, Roots: roots}, err
}
