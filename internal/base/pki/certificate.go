package pki

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
	"math/big"
	"net"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/lazy"
)

// Skew is how far a certificate is backdated, so that a host whose clock is behind accepts it.
const Skew = time.Hour

// Profile is what a certificate says.
type Profile struct {
	CommonName string    `json:"common_name"`
	Names      []string  `json:"names,omitempty"` // DNS names and IP addresses
	Server     bool      `json:"server,omitempty"`
	NotAfter   time.Time `json:"not_after"`
}

// Signer is a CA that can issue.
type Signer struct {
	Certificate *x509.Certificate
	Key         crypto.Signer
}

// SelfSign makes a CA.
func SelfSign(profile Profile, key crypto.Signer, now time.Time) (Signer, error) {
	template := profile.template(now)
	template.IsCA, template.MaxPathLenZero = true, true
	template.KeyUsage |= x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	certificate, err := create(template, template, key.Public(), key)
	return Signer{certificate, key}, err
}

// Issue makes a client certificate, which with [Profile.Server] is a server's too.
func (s Signer) Issue(profile Profile, public crypto.PublicKey, now time.Time) (*x509.Certificate, error) {
	template := profile.template(now)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	if profile.Server {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if SpecOf(public).Type == "rsa" {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	certificate, err := create(template, s.Certificate, public, s.Key)
	if err != nil {
		return nil, err
	}
	// A company's CA can be limited to some names or usages. Better to fail here than in etcd.
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate)
	for _, usage := range template.ExtKeyUsage {
		options := x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{usage}}
		if _, err := certificate.Verify(options); err != nil {
			return nil, fmt.Errorf("etcd would refuse %s from the CA %q, so use a CA that allows it: %w",
				profile.CommonName, s.Certificate.Subject, err)
		}
	}
	return certificate, nil
}

// harmlessExtensions cannot limit what a CA issues: its two key identifiers, its key usage and its basic constraints.
var harmlessExtensions = []asn1.ObjectIdentifier{{2, 5, 29, 14}, {2, 5, 29, 35}, {2, 5, 29, 15}, {2, 5, 29, 19}}

// CheckAllowed returns the error that issuing would, without the CA's key: a copy of the CA with another key signs.
func CheckAllowed(ca *x509.Certificate, profile Profile, now time.Time) error {
	isLimit := func(extension pkix.Extension) bool {
		return !slices.ContainsFunc(harmlessExtensions, extension.Id.Equal)
	}
	if !slices.ContainsFunc(ca.Extensions, isLimit) {
		return nil
	}
	key, _, err := KeySpec{"ecdsa", 256}.Generate()
	if err != nil {
		return err
	}
	template := *ca
	template.SerialNumber, template.PublicKey, template.SignatureAlgorithm = nil, nil, x509.UnknownSignatureAlgorithm
	template.IsCA, template.BasicConstraintsValid = true, true // a version 1 certificate has neither
	standIn, err := create(&template, &template, key.Public(), key)
	if err != nil {
		return err
	}
	profile.NotAfter = ca.NotAfter
	_, err = Signer{standIn, key}.Issue(profile, key.Public(), now)
	return err
}

func create(
	template, parent *x509.Certificate, public crypto.PublicKey, key crypto.Signer,
) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, key)
	if err != nil {
		return nil, fmt.Errorf("cannot sign %s: %w", template.Subject.CommonName, err)
	}
	return x509.ParseCertificate(der)
}

func (p Profile) template(now time.Time) *x509.Certificate {
	// The serial is the time of issue and then 88 random bits; see IssuedAt.
	serial := append(binary.BigEndian.AppendUint64(nil, uint64(now.UnixNano())), make([]byte, 11)...)
	_, _ = rand.Read(serial[8:]) // never fails
	template := &x509.Certificate{
		SerialNumber:          new(big.Int).SetBytes(serial),
		Subject:               pkix.Name{CommonName: p.CommonName},
		NotBefore:             now.Add(-Skew),
		NotAfter:              p.NotAfter,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	for _, name := range p.Names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return template
}

// IssuedAt tells which of two certificates is newer. NotBefore cannot: ours is backdated
// and OpenSSL's is not, so a fresh one of ours could pass for older than the one it replaced.
func IssuedAt(certificate *x509.Certificate) time.Time {
	if serial := certificate.SerialNumber.Bytes(); len(serial) == 19 {
		stamp := time.Unix(0, int64(binary.BigEndian.Uint64(serial)))
		if stamp.Add(-Skew).Unix() == certificate.NotBefore.Unix() {
			return stamp
		}
	}
	return certificate.NotBefore
}

var signatures memo[[2]*x509.Certificate, bool]

// SignedBy reports whether ca issued the certificate, whatever the dates.
func SignedBy(certificate, ca *x509.Certificate) bool {
	return ca != nil && bytes.Equal(certificate.RawIssuer, ca.RawSubject) &&
		signatures.get([2]*x509.Certificate{certificate, ca},
			func() bool { return certificate.CheckSignatureFrom(ca) == nil })
}

var (
	dnsName = lazy.Regexp(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)
	// A last label of digits alone is a mistyped address, such as 127.0.0.300.
	endsInNumber = lazy.Regexp(`(^|\.)\d+$`)
	// Four numbers but for a slip, such as 127.0.0.l. No top-level domain looks like the last of them.
	nearlyIPv4 = lazy.Regexp(`^([\dlo]{1,3}\.){3}([a-z]|\d+[a-z]\d?|[lo][\dlo]\d?)$`)
)

// IsMistypedAddress reports whether text that could pass for a DNS name was meant to be an IP address.
// That includes what filters such as ipaddr give in place of one.
func IsMistypedAddress(text string) bool {
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	isFailedTemplate := slices.Contains([]string{"false", "true", "none"}, name)
	return net.ParseIP(text) == nil &&
		(isFailedTemplate || endsInNumber().MatchString(name) || nearlyIPv4().MatchString(name))
}

// CanonicalName returns the one spelling of a DNS name or IP address, and whether it is one.
func CanonicalName(name string) (string, bool) {
	if ip := net.ParseIP(strings.Trim(name, "[]")); ip != nil {
		return ip.String(), true
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	// A counted repetition in the pattern would cost every run of the binary a millisecond to compile.
	hasLongLabel := slices.ContainsFunc(strings.Split(name, "."), func(label string) bool { return len(label) > 63 })
	return name, len(name) <= 253 && !hasLongLabel && dnsName().MatchString(name) && !endsInNumber().MatchString(name)
}

// Names returns a certificate's DNS names and IP addresses, canonical and sorted.
func Names(certificate *x509.Certificate) []string {
	names := []string{}
	for _, name := range certificate.DNSNames {
		name, _ = CanonicalName(name)
		names = append(names, name)
	}
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Serial returns a serial number as "openssl x509 -serial" prints it.
func Serial(certificate *x509.Certificate) string {
	return fmt.Sprintf("%X", certificate.SerialNumber.Bytes())
}

// Fingerprint returns a fingerprint as "openssl x509 -fingerprint -sha256" prints it.
func Fingerprint(certificate *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)), " ", ":")
}
