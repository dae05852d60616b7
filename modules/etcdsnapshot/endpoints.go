package etcdsnapshot

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"keelson/internal/base/pki"
)

// clientURLs reads the endpoints as etcdctl does: one with no scheme has TLS if a file for it is given,
// and a user and password are not used.
func (a *args) clientURLs() (links []string, err error) {
	scheme, all := "http://", strings.Join(a.Endpoints, ",")
	if a.CACert != "" || a.Cert != "" {
		scheme = "https://"
	}
	for i, given := range strings.FieldsFunc(all, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		link, ok := clientURL(given, scheme)
		if !ok {
			named := strconv.Quote(given)
			if strings.Contains(all, "@") { // a comma may have cut a password in two
				named = fmt.Sprint("item ", i+1)
			}
			return nil, fmt.Errorf("%s, in endpoints, is not a member's address: "+
				"write HOST:PORT or https://HOST:PORT, with a port from 1 to 65535", named)
		}
		links = append(links, link)
	}
	if len(links) == 0 && len(a.Endpoints) > 0 {
		return nil, errors.New("endpoints has only blanks: give a member's address, or leave the argument out")
	}
	return links, nil
}

func clientURL(given, scheme string) (string, bool) {
	hasScheme := strings.Contains(given, "://")
	if !hasScheme {
		given = scheme + given
	}
	link, err := url.Parse(given)
	if err != nil || link.Scheme != "http" && link.Scheme != "https" {
		return "", false
	}
	link.User = nil
	port, err := strconv.ParseUint(link.Port(), 10, 16)
	hasGoodPort := err == nil && port > 0 || hasScheme && link.Port() == ""
	hasGoodHost := link.Hostname() != "" && !pki.IsMistypedAddress(link.Hostname())
	text := strings.TrimSuffix(link.String(), "/")
	return text, hasGoodPort && hasGoodHost && !strings.Contains(text, "@") // a slash in a password ends the host
}
