package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// Member is one member, as the cluster lists it and as a survey found it.
type Member struct {
	ID         uint64   `json:"ID,string" proto:"1"`
	Name       string   `json:"name" proto:"2"` // empty until it has started once
	PeerURLs   []string `json:"peerURLs" proto:"3"`
	ClientURLs []string `json:"clientURLs" proto:"4"`
	IsLearner  bool     `json:"isLearner" proto:"5"`

	Answers   bool    `json:"-"`                   // its process is up
	AnswersAt string  `json:"answersAt,omitempty"` // the client URL at which it does
	Fault     error   `json:"-"`                   // why it does not serve; nil for a voter that votes, or a live learner
	Alarms    []Alarm `json:"alarms,omitempty"`    // of the whole cluster, as this member knows them
}

func (m Member) String() string {
	return fmt.Sprintf("%x (%s, %s)", m.ID, cmp.Or(m.Name, "never started"), strings.Join(m.PeerURLs, " "))
}

// Cluster is the live member list at one moment.
type Cluster struct {
	Members []Member
	Through Client // the member that gave the list
}

// Survey lists the members through whichever of the client URLs answers first, and then asks each how it is.
func (a Access) Survey(ctx context.Context, clientURLs []string) (*Cluster, error) {
	cluster, err := a.list(ctx, clientURLs)
	if err != nil {
		return nil, err
	}
	a.Probe(ctx, cluster.Members)
	return cluster, nil
}

// Probe asks each member how it is, and notes that in the list.
func (a Access) Probe(ctx context.Context, members []Member) {
	var probes sync.WaitGroup
	for i := range members {
		probes.Go(func() { a.probe(ctx, &members[i]) })
	}
	probes.Wait()
}

func (a Access) list(ctx context.Context, clientURLs []string) (*Cluster, error) {
	if len(clientURLs) == 0 {
		return nil, errors.New("there is no etcd address to try")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		cluster *Cluster
		err     error
	}
	answers := make(chan answer, len(clientURLs))
	for _, url := range clientURLs {
		go func() {
			members, err := a.At(url).Members(ctx)
			answers <- answer{&Cluster{Members: members, Through: a.At(url)}, err}
		}()
	}
	var failures []error
	for range clientURLs {
		got := <-answers
		if got.err == nil {
			return got.cluster, nil
		}
		failures = append(failures, got.err)
	}
	return nil, errors.Join(failures...)
}

func (a Access) probe(ctx context.Context, member *Member) {
	member.Fault = errNeverStarted
	for _, url := range member.ClientURLs {
		if member.IsLearner {
			member.Fault = a.At(url).Ping(ctx) // a learner serves no reads, so it never calls itself healthy
		} else {
			member.Alarms, member.Fault = a.At(url).examine(ctx)
		}
		_, refused := errors.AsType[*RefusalError](member.Fault)
		if member.Answers = member.Fault == nil || refused || Refused(member.Fault); member.Answers {
			member.AnswersAt = url
			return
		}
	}
}
