package etcd

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"
)

// DeniedError says that something listens at a member's address, and that we and it do not accept each other.
type DeniedError struct {
	URL   string
	Cause error
}

func (e *DeniedError) Error() string { return fmt.Sprintf("%s: %v", e.URL, e.Cause) }

func (e *DeniedError) Unwrap() error { return e.Cause }

// Refused reports whether a member turned us away, or we could not trust it. It may well be healthy.
func Refused(err error) bool {
	_, denied := errors.AsType[*DeniedError](err)
	return denied || errors.Is(err, ErrNoHTTP)
}

// NothingListens reports whether the member's host said that its port is closed. Silence, such as a timeout, is
// neither this nor [Refused].
func NothingListens(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) && !Refused(err) }

var errUserDenied = errors.New("etcd's own authentication denies us")

// userDenial explains a refusal by etcd's users and roles, which know a client by its certificate's common name.
func (c Client) userDenial(message string) error {
	advice := "It needs --client-cert-auth, and a client certificate whose common name is a user with the role root"
	if own := c.access.ownCertificate(); own != nil && own.Subject.CommonName != "" {
		advice = fmt.Sprintf("Our certificate's common name is %q: give a user of that name the role root, "+
			"with `etcdctl user add --no-password` and `etcdctl user grant-role`", own.Subject.CommonName)
	}
	return &DeniedError{c.url, fmt.Errorf("%w (%s). %s", errUserDenied, message, advice)}
}

// explain names the cause of a connection's failure.
func (c Client) explain(err error) error {
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isAlert(err):
		return &DeniedError{c.url, fmt.Errorf("it refuses our TLS connection (%w). %s", err, c.access.likelyFlaw())}
	case distrusted:
		return &DeniedError{c.url, fmt.Errorf("we do not trust its certificate: %w", err)}
	case isNotTLS:
		return &DeniedError{c.url, fmt.Errorf("it does not speak TLS there: %w", err)}
	}
	return fmt.Errorf("%s: %w", c.url, err)
}

func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

// likelyFlaw says what can be seen from here, since a TLS alert gives no reason.
func (a Access) likelyFlaw() string {
	own := a.ownCertificate()
	allowsClients := func(use x509.ExtKeyUsage) bool {
		return use == x509.ExtKeyUsageClientAuth || use == x509.ExtKeyUsageAny
	}
	switch {
	case own == nil:
		return "We have no client certificate to show"
	case len(own.ExtKeyUsage) > 0 && !slices.ContainsFunc(own.ExtKeyUsage, allowsClients):
		return fmt.Sprintf("Our certificate %q is not valid for clients", own.Subject.CommonName)
	case time.Now().After(own.NotAfter):
		return fmt.Sprintf("Our certificate %q ended on %s", own.Subject.CommonName, own.NotAfter.Format(time.DateOnly))
	}
	return fmt.Sprintf("It may not trust %q, which signed our certificate %q, or may ask for a name that this lacks: "+
		"its log says which", own.Issuer.CommonName, own.Subject.CommonName)
}

func (a Access) ownCertificate() *x509.Certificate {
	var pair *tls.Certificate
	switch {
	case a.TLS == nil:
	case a.TLS.GetClientCertificate != nil:
		pair, _ = a.TLS.GetClientCertificate(&tls.CertificateRequestInfo{}) // with none, the message says so
	case len(a.TLS.Certificates) > 0:
		pair = &a.TLS.Certificates[0]
	}
	if pair == nil || len(pair.Certificate) == 0 {
		return nil
	}
	own, _ := x509.ParseCertificate(pair.Certificate[0])
	return own
}
