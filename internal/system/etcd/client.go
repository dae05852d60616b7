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

// Health returns nil when the member votes, and there is no alarm.
func (c Client) Health(ctx context.Context) error {
	alarms, err := c.examine(ctx)
	if err == nil && len(alarms) > 0 {
		return c.unhealthy("ALARM " + alarms[0].Kind)
	}
	return err
}

// Voting returns nil when the member has a leader, and can read through a quorum. It does so under an alarm too.
func (c Client) Voting(ctx context.Context) error {
	_, err := c.examine(ctx)
	return err
}

func (c Client) unhealthy(reason string) error {
	return &RefusalError{URL: c.url, Status: "that it is not healthy", Message: reason}
}

// examine returns the alarms that the member knows of, and why it does not vote.
func (c Client) examine(ctx context.Context) ([]Alarm, error) {
	status, alarms, err := c.statusAndAlarms(ctx)
	switch {
	case errors.Is(err, errUserDenied): // some versions tell their status only to root
		if alarms, err = c.Alarms(ctx); err != nil {
			return nil, err
		}
	case err != nil:
		return nil, err
	case status.Leader == 0:
		return alarms, c.unhealthy("RAFT NO LEADER")
	}
	// etcd asks who may read a key only after a quorum has confirmed the read.
	switch _, err = c.confirmedRevision(ctx); {
	case errors.Is(err, errUserDenied):
		return alarms, nil
	case errors.Is(err, context.DeadlineExceeded):
		return alarms, c.unhealthy("no quorum confirms a read")
	}
	return alarms, err
}
