// Package etcdhealth asks etcd members whether they serve.
package etcdhealth

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Member is one member, as one client sees it.
type Member struct {
	URL string
	TLS *tls.Config
}

// Check returns nil when the member has a leader, no alarm, and can read through a quorum.
func (m Member) Check() error {
	status, body, err := m.get("/health")
	if err != nil {
		return err
	}
	var answer struct{ Health, Reason string }
	if json.Unmarshal(body, &answer) != nil || answer.Health != "true" {
		return fmt.Errorf("%s answers %s %s", m.URL, status, answer.Reason)
	}
	return nil
}

// Started returns what tells one process of the member from the next. It is empty when the member does not say.
func (m Member) Started() string {
	_, body, _ := m.get("/metrics")
	return string(regexp.MustCompile(`(?m)^process_start_time_seconds .+`).Find(body))
}

// CheckRestarted is [Member.Check] for a process other than the one of which [Member.Started] returned before.
func (m Member) CheckRestarted(before string) error {
	if before != "" {
		if now := m.Started(); now == before {
			return errors.New("the same process is still running")
		} else if now == "" {
			return cmp.Or(m.Check(), errors.New("it does not say when it started"))
		}
	}
	return m.Check()
}

func (m Member) get(path string) (status string, body []byte, err error) {
	// No proxy, and a fresh handshake each time: the handshake is half of what is checked.
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: m.TLS, DisableKeepAlives: true}}
	response, err := client.Get(strings.TrimSuffix(m.URL, "/") + path)
	if err != nil {
		return "", nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, 16<<20))
	return response.Status, body, err
}

// Wait repeats a check until it passes. When patience runs out it returns the last failure.
func Wait(check func() error, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(250 * time.Millisecond)
	}
}
