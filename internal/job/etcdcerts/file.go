package etcdcerts

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"slices"

	"keelson/internal/base/pki"
)

// File is what can be said of a file without revealing a secret. A nil File is a missing one.
type File struct {
	Certs           [][]byte `json:"certs,omitempty"`  // DER
	KeyID           string   `json:"key_id,omitempty"` // of the private key in it
	Link            string   `json:"link,omitempty"`   // the node file in this directory that it links to
	BOM             bool     `json:"bom,omitempty"`    // we read past it, but etcd does not
	WrongAttributes bool     `json:"wrong_attributes,omitempty"`
	HardLinks       int      `json:"hard_links,omitempty"` // its other names, but for a follower's
}

// Files are a directory's files, by name.
type Files map[string]*File

func describe(text []byte) *File {
	certs, key := pki.Decode(text)
	if key == nil {
		return &File{Certs: certs}
	}
	return &File{Certs: certs, KeyID: pki.KeyID(key.Public())}
}

// fingerprint changes whenever the file's meaning does. A missing file's is empty.
func (f *File) fingerprint() string {
	if f == nil {
		return ""
	}
	return pki.Digest(fmt.Append(bytes.Join(f.Certs, nil), f.KeyID, "/", f.Link))[:32]
}

// certs returns none when any is damaged.
func (f *File) certs() []*x509.Certificate {
	if f == nil {
		return nil
	}
	return pki.Parse(f.Certs)
}

// cert returns the first certificate, which in a pair's file is the pair's own, or nil.
func (f *File) cert() *x509.Certificate {
	if certs := f.certs(); len(certs) > 0 {
		return certs[0]
	}
	return nil
}

func (f *File) keyID() string {
	if f == nil {
		return ""
	}
	return f.KeyID
}

func (f *File) isLink() bool { return f != nil && f.Link != "" }

// trusted returns the CAs in ca.pem.
func (f Files) trusted() []*x509.Certificate { return f[certFile(caPair)].certs() }

// NodeSerial returns the serial number of a host's node certificate, if that is there.
func (f Files) NodeSerial(host string) string {
	if cert := f[NodeFile(host)].cert(); cert != nil {
		return pki.Serial(cert)
	}
	return ""
}

func (f Files) trusts(ca *x509.Certificate) bool { return slices.ContainsFunc(f.trusted(), ca.Equal) }

// hasKeyFor reports whether a pair's key file holds the key of a certificate.
func (f Files) hasKeyFor(pair string, cert *x509.Certificate) bool {
	return cert != nil && f[keyFile(pair)].keyID() == pki.KeyIDOf(cert)
}

// defect says what is wrong with a pair in itself. A missing file is no defect.
func (f Files) defect(pair string) Reason {
	certificate, key := f[certFile(pair)], f[keyFile(pair)]
	cert := certificate.cert()
	switch {
	case certificate != nil && !certificate.isLink() && cert == nil, key != nil && !key.isLink() && key.KeyID == "":
		return Unreadable
	case cert != nil && key.keyID() != "" && !f.hasKeyFor(pair, cert):
		return KeyMismatch
	}
	return ""
}
