// Package etcd is the one client for etcd, and the home of the quorum rules.
//
// It speaks gRPC over the standard library's HTTP/2, since etcd's own client would double the size of the binary.
// Whatever stops, restarts or removes a member calls [Access.Survey] at that moment, and asks the [Cluster] that it
// returns.
package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"
)

const (
	requestTimeout = 5 * time.Second
	maxAnswer      = 16 << 20 // the metrics are the longest
)

// Access is how to reach any member of one cluster.
type Access struct {
	TLS *tls.Config
	// HTTPPort is where the metrics are. Under --listen-client-http-urls, a client URL serves only gRPC.
	HTTPPort int
}

// Client talks to one member.
type Client struct {
	access Access
	url    string
}

// At returns a client of the member that has this client URL.
func (a Access) At(clientURL string) Client { return Client{access: a, url: clientURL} }

// URL is the client URL that the client was made with.
func (c Client) URL() string { return c.url }

// Access returns how this client reaches its member, which holds for the others too.
func (c Client) Access() Access { return c.access }

// RefusalError is a member's word that it cannot do something. One that turns us away gives a [DeniedError].
type RefusalError struct {
	URL, Status, Message string
}

func (e *RefusalError) Error() string {
	return fmt.Sprintf("%s answers %s: %.300s", e.URL, e.Status, e.Message)
}

// Ping returns nil when the member's process answers. A learner does, and so does a member with no quorum.
func (c Client) Ping(ctx context.Context) error {
	if _, err := c.Status(ctx); !errors.Is(err, errUserDenied) {
		return err
	}
	return nil
}

// Health returns nil when the member has no alarm, has a leader, and can read through a quorum.
func (c Client) Health(ctx context.Context) error {
	unhealthy := func(reason string) error {
		return &RefusalError{URL: c.url, Status: "that it is not healthy", Message: reason}
	}
	switch status, alarm, err := c.statusAndAlarm(ctx); {
	case errors.Is(err, errUserDenied): // some versions tell their status only to root
		if alarms, err := c.Alarms(ctx); err != nil {
			return err
		} else if len(alarms) > 0 {
			return unhealthy("ALARM " + alarms[0].Kind)
		}
	case err != nil:
		return err
	case alarm != "":
		return unhealthy("ALARM " + alarm)
	case status.Leader == 0:
		return unhealthy("RAFT NO LEADER")
	}
	// etcd asks who may read a key only after a quorum has confirmed the read.
	_, err := c.read(ctx, rangeRequest{Key: "health", KeysOnly: true})
	switch {
	case err == nil || errors.Is(err, errUserDenied):
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return unhealthy("no quorum confirms a read")
	}
	return err
}
