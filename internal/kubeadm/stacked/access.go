package stacked

import "keelson/internal/etcd"

// Access returns how to reach any of the members.
func (m Members) Access() etcd.Access { return etcd.Access{TLS: m.TLS, HTTPPort: m.httpPort()} }
