package rolling

import (
	"errors"
	"fmt"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
)

// Member is a member as the inventory has it.
type Member struct {
	Name      string   `json:"host"`
	ClientURL string   `json:"client_url"`
	Addresses []string `json:"addresses"` // every address and DNS name of the host
}

// Roster is a cluster as the inventory has it.
type Roster []Member

// ClientURLs returns where to look for the cluster.
func (r Roster) ClientURLs() []string {
	urls := make([]string, len(r))
	for i, listed := range r {
		urls[i] = listed.ClientURL
	}
	return urls
}

// Match returns each host's member, or says how etcd's member list differs from the inventory.
func (r Roster) Match(cluster *etcd.Cluster) (map[string]etcd.Member, error) {
	var hosts []match.Signs
	for _, listed := range r {
		hosts = append(hosts, match.Signs{Name: listed.Name, Addresses: listed.Addresses, URLs: []string{listed.ClientURL}})
	}
	members, unlisted := match.Members(hosts, cluster.Members)
	var differences []string
	for _, member := range unlisted {
		differences = append(differences, fmt.Sprintf("etcd has the member %s, which the inventory lacks: "+
			"put its host back, or run keelson.kube.etcd_members with -e etcd_members_remove=%x", member, member.ID))
	}
	for _, listed := range r {
		if _, isMember := members[listed.Name]; !isMember {
			differences = append(differences, listed.Name+" is no member: run keelson.kube.etcd_members, take it out of "+
				"the group, or set its etcd_access_address to the address that etcd knows it by")
		}
	}
	if len(differences) > 0 {
		return nil, errors.New(strings.Join(differences, ". "))
	}
	return members, nil
}
