// Package etcdhealth asks etcd members whether they serve.
package etcdhealth

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Check returns nil when the member at url has a leader, no alarm, and can read through a quorum.
func Check(ctx context.Context, url string, config *tls.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(url, "/")+"/health", nil)
	if err != nil {
		return err
	}
	// No proxy, and a fresh handshake each time: the handshake is half of what is checked.
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct{ Health, Reason string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) != nil || answer.Health != "true" {
		return fmt.Errorf("%s answers %s %s", url, response.Status, answer.Reason)
	}
	return nil
}

// Wait repeats [Check] until it passes. When patience runs out it returns the last failure.
func Wait(url string, config *tls.Config, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		err := Check(context.Background(), url, config)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(250 * time.Millisecond)
	}
}
