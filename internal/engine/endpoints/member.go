package endpoints

// MemberAddresses are the addresses of one member of one etcd cluster.
type MemberAddresses struct{ Bind, Peer, Client string }

// MemberAddresses returns a host's addresses in etcd and in etcd-events. They are empty when they are unknown.
func (c Cluster) MemberAddresses(host string) (main, events MemberAddresses, err error) {
	r, err := c.resolve(host)
	if err != nil {
		return main, events, err
	}
	return MemberAddresses{r.EtcdAddress, hostOf(r.PeerURL), hostOf(r.ClientURL)},
		MemberAddresses{r.EtcdAddress, hostOf(r.EventsPeerURL), hostOf(r.EventsClientURL)}, nil
}
