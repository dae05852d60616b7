package etcdcerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
)

// Client is a program that is no host of the cluster, such as Prometheus, and has a pair of its own.
type Client struct {
	Name string
	Host string // gets the pair, beside the members; may be empty
}

const clientKind = "client"

// clientName leaves the common name whole: see [commonName].
var clientName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,51}$`)

// CheckClients refuses a name that cannot stand for one pair.
func CheckClients(clients []Client) error {
	isListed := map[string]bool{}
	for _, client := range clients {
		if !clientName().MatchString(client.Name) || strings.HasSuffix("-"+client.Name, "-key") {
			return fmt.Errorf("%q cannot name a client: give up to 52 letters, digits, - and _, which do not end in -key",
				client.Name)
		} else if isListed[client.Name] {
			return fmt.Errorf("the client %s is listed twice: give each host a client of its own", client.Name)
		}
		isListed[client.Name] = true
	}
	return nil
}

// ClientFile returns the name of a client's certificate.
func ClientFile(name string) string { return certFile(pairName(clientKind, name)) }

func isClientFile(name string) bool { return strings.HasPrefix(name, clientKind+"-") }

// clientLeaves gives the first member those that have no host.
func (r *Request) clientLeaves() (leaves []leaf) {
	for _, client := range r.Clients {
		l := newLeaf(clientKind, client.Name)
		if len(r.Members) > 0 {
			l.host = cmp.Or(client.Host, r.Members[0].Name)
		}
		leaves = append(leaves, l)
	}
	return leaves
}

func (r *Request) isOfListedClient(file string) bool {
	return slices.ContainsFunc(r.Clients, func(c Client) bool { return pairName(clientKind, c.Name) == pairOf(file) })
}

func (r *Request) isOnlyAClientsHost(host string) bool {
	return slices.ContainsFunc(r.Clients, func(client Client) bool { return client.Host == host }) &&
		!slices.Contains(r.Nodes, host) && !slices.ContainsFunc(r.Members, func(m Member) bool { return m.Name == host })
}
