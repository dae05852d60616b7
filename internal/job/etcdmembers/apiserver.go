package etcdmembers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"keelson/internal/system/etcd"
	"keelson/internal/system/kubeadm/pointers"
)

// checkAPIServer asks as this host's API server would: at its own list of URLs, and with its own certificate.
func (p Performer) checkAPIServer(ctx context.Context) error {
	server, err := pointers.ReadAPIServer(p.APIServerManifest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	flag, links := pointers.ServersFlag, server.EtcdServers
	if p.Step.Unit != "etcd" {
		flag, links = pointers.OverridesFlag, server.Overrides.EventServers()
	}
	config, err := server.EtcdFiles.TLS()
	if err != nil || len(links) == 0 {
		return err
	}
	for _, link := range links {
		client := etcd.Access{TLS: config}.At(link)
		status, err := client.Status(ctx)
		isLost := slices.ContainsFunc(p.Losing, func(member etcd.Member) bool { return member.ID == status.MemberID })
		if err == nil && status.ClusterID == p.ClusterID && !isLost && client.Voting(ctx) == nil {
			return nil
		}
	}
	return fmt.Errorf("the API server on %s would have no live voter in its --%s, which is %s. Add a member that "+
		"stays, run keelson.kube.kubeadm_endpoints, and run this again", p.Host, flag, list(links))
}
