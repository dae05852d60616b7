package etcdcerts

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"keelson/internal/base/pki"
)

// ClientTLS returns the means for a member to talk to etcd, as its admin.
func (d Directory) ClientTLS(member string) (*tls.Config, error) {
	admin, issuers, err := d.readChain(pairName("admin", member))
	if err != nil {
		return nil, err
	}
	return d.clientTLS(admin, issuers...)
}

// NextClientTLS returns a client of the next CA, which exists in memory alone. An etcd
// that accepts it has truly been restarted onto the new ca.pem.
func (d Directory) NextClientTLS() (*tls.Config, error) {
	next, _, err := d.readChain(nextPair)
	if err != nil {
		return nil, err
	}
	key, _, err := pki.KeySpec{Type: "ecdsa", Bits: 256}.Generate()
	if err != nil {
		return nil, err
	}
	profile := pki.Profile{CommonName: "etcd-rotation-check", NotAfter: time.Now().Add(24 * time.Hour)}
	if admin, _, err := d.readChain(pairName("admin", d.Host)); err == nil {
		profile.Names = pki.Names(admin.Certificate) // etcd may ask for one of them
	}
	certificate, err := next.Issue(profile, key.Public(), time.Now())
	if err != nil {
		return nil, err
	}
	return d.clientTLS(pki.Signer{Certificate: certificate, Key: key})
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

func (d Directory) clientTLS(client pki.Signer, issuers ...*x509.Certificate) (*tls.Config, error) {
	trusted, _, err := d.read(certFile(caPair))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted)
	certificate := &tls.Certificate{Certificate: [][]byte{client.Certificate.Raw}, PrivateKey: client.Key}
	for _, issuer := range issuers {
		certificate.Certificate = append(certificate.Certificate, issuer.Raw)
	}
	offer := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	return &tls.Config{RootCAs: roots, GetClientCertificate: offer, MinVersion: tls.VersionTLS12}, err
}
