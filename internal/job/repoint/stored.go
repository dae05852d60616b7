package repoint

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/base/retry"
	"keelson/internal/engine/match"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/staticpod"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

const (
	// DepartedNote, on kubeadm-config, outlives the Nodes. A worker that was off is repointed by a later run.
	DepartedNote = "keelson.kube/departed"
	// restartNote is on kube-proxy's ConfigMap from its change until its pods have been told to restart.
	restartNote = "keelson.kube/restart-pending"
)

// Cluster is a connection to the cluster as its administrator, with the ConfigMaps as they were read.
type Cluster struct {
	machine Machine
	admin   kube.Credentials
	api     kube.API
	stored  *pointers.Stored
	nodes   []*kube.Node
}

// Connect reads the cluster through whichever of the API servers answers.
func (m Machine) Connect(ctx context.Context, servers []string, limit time.Duration) (*Cluster, error) {
	admin, err := m.AdminCredentials()
	if err != nil {
		return nil, err
	}
	wait := retry.Wait{Clock: m.Clock, Limit: limit, For: "an API server"}
	return kube.Ask(ctx, wait, servers, func(ctx context.Context, server string) (_ *Cluster, err error) {
		c := &Cluster{machine: m, admin: admin, api: m.Dial(server, admin)}
		if c.stored, err = pointers.ReadStored(ctx, c.api); err == nil {
			c.nodes, err = c.api.AllNodes(ctx)
		}
		return c, err
	})
}

// Redirection says which servers are replaced, and by which. With its zero value, none is.
type Redirection struct {
	Stale     []string // URLs
	Successor string
	Warnings  []string

	census census
}

// Owns reports whether a kubeconfig is for this cluster.
func (c *Cluster) Owns(file pointers.Kubeconfig) bool {
	return len(kube.Pinned(c.admin.CAs, file.Pins)) > 0
}

func (c *Cluster) endpoint() string {
	if c.stored.ControlPlaneEndpoint == "" {
		return ""
	}
	url := "https://" + c.stored.ControlPlaneEndpoint
	if _, err := kube.ServerURL(c.stored.ControlPlaneEndpoint); err != nil {
		return c.withPortOfClusterInfo(url)
	}
	return url
}

// withPortOfClusterInfo completes an endpoint that leaves its port to kubeadm.
func (c *Cluster) withPortOfClusterInfo(url string) string {
	if server := c.stored.ClusterInfoServer; strings.Contains(server, c.stored.ControlPlaneEndpoint) {
		return server
	}
	return url + ":6443"
}

func (c *Cluster) remembered() match.Names {
	return strings.Fields(c.stored.ConfigMaps[pointers.KubeadmConfig].Metadata.Annotations[DepartedNote])
}

// Redirect judges the servers in the ConfigMaps, and those that the hosts' kubeconfigs name.
func (c *Cluster) Redirect(ctx context.Context, plane ControlPlane, named []string) (r Redirection, err error) {
	r.census = takeCensus(plane, c.nodes)
	named = append(slices.Clone(named), c.endpoint(), c.stored.ClusterInfoServer, c.stored.KubeProxyServer)
	slices.Sort(named)
	var doubtful []string
	for _, server := range slices.Compact(named) {
		switch {
		case server == "" || isLoopback(server):
		case r.census.departed.Has(kube.Host(server)):
			r.Stale = append(r.Stale, server)
		case !slices.Contains(plane.Servers(), server) || server == c.stored.ClusterInfoServer:
			doubtful = append(doubtful, server)
		}
	}
	// A remembered address that serves the cluster has been given to something else, such as a balancer.
	for _, server := range c.machine.silent(ctx, doubtful, kube.Credentials{CAs: c.admin.CAs}) {
		switch name := kube.Host(server); {
		case r.census.staying.Has(name):
			r.Warnings = append(r.Warnings, server+" does not serve the cluster, and was kept since the inventory has it. "+
				"Bring it back or, if it is a host that is gone for good, run keelson.kube.kubeadm_leave.")
		case c.remembered().Has(name):
			r.Stale = append(r.Stale, server)
		default:
			r.Warnings = append(r.Warnings, server+" does not serve the cluster, and was kept since it may be a load "+
				"balancer. If it was a control-plane host, run again with -e kubeadm_endpoints_departed="+name)
		}
	}
	if len(r.Stale) > 0 {
		if r.Successor, err = c.machine.successor(ctx, plane, c.endpoint(), c.admin); err != nil {
			return r, fmt.Errorf("%s cannot be replaced: %w", strings.Join(r.Stale, ", "), err)
		}
	}
	return r, nil
}

// Update is a change to one ConfigMap.
type Update struct {
	Changes []Change

	entry pointers.Entry
	text  string // empty when it stays
	notes map[string]*string
}

// Plan returns the updates after which the ConfigMaps follow the inventory, and any warnings.
func (c *Cluster) Plan(ctx context.Context, roster Roster, r Redirection) ([]Update, []string, error) {
	current := []Lists{{Servers: c.stored.EtcdEndpoints}, {c.stored.EtcdServers, c.stored.Overrides}}
	wanted, warnings, err := c.machine.FollowMembers(ctx, roster, current)
	if err != nil {
		return nil, nil, err
	}
	config, err := c.planConfiguration(wanted[0].Servers, wanted[1], r)
	if err != nil {
		return nil, nil, err
	}
	info, err := c.planKubeconfig(pointers.ClusterInfo, c.stored.ClusterInfoServer, r)
	if err != nil {
		return nil, nil, err
	}
	proxy, err := c.planKubeconfig(pointers.KubeProxy, c.stored.KubeProxyServer, r)
	if err != nil {
		return nil, nil, err
	}
	isHalfway := c.stored.ConfigMaps[pointers.KubeProxy].Metadata.Annotations[restartNote] != ""
	if proxy.Changes != nil || isHalfway {
		proxy.notes = map[string]*string{restartNote: new("true")}
		proxy.Changes = append(proxy.Changes, Change{"the DaemonSet kube-proxy", "its old pods", "new pods"})
	}
	isEmpty := func(update Update) bool { return update.Changes == nil }
	return slices.DeleteFunc([]Update{config, info, proxy}, isEmpty), warnings, nil
}

func (c *Cluster) planConfiguration(endpoints []string, extra Lists, r Redirection) (Update, error) {
	update := Update{entry: pointers.KubeadmConfig}
	err := c.edit(&update, func(root *yamldoc.Node) (edits []yamledit.Edit) {
		set := func(path yamlpath.Path, value *yamldoc.Node, change Change) {
			edits, update.Changes = append(edits, yamledit.Edit{Path: path, Value: value}), append(update.Changes, change)
		}
		if slices.Contains(r.Stale, c.endpoint()) {
			to := strings.TrimPrefix(r.Successor, "https://")
			set(yamlpath.Path{{Key: "controlPlaneEndpoint"}}, yamldoc.NewString(to),
				Change{"controlPlaneEndpoint", c.stored.ControlPlaneEndpoint, to})
		}
		if !slices.Equal(endpoints, c.stored.EtcdEndpoints) {
			list := &yamldoc.Node{Kind: yamldoc.List}
			for _, url := range endpoints {
				list.Items = append(list.Items, yamldoc.NewString(url))
			}
			set(yamlpath.Path{{Key: "etcd"}, {Key: "external"}, {Key: "endpoints"}}, list,
				Change{"etcd's endpoints", strings.Join(c.stored.EtcdEndpoints, ","), strings.Join(endpoints, ",")})
		}
		var surplus []int
		for _, change := range (Lists{c.stored.EtcdServers, c.stored.Overrides}).ChangesTo(extra) {
			value, repeats := extraArgument(root, strings.TrimPrefix(change.Where, "--"))
			set(value, yamldoc.NewString(change.To), change)
			surplus = append(surplus, repeats...)
		}
		for _, index := range slices.Backward(slices.Sorted(slices.Values(surplus))) {
			edits = append(edits, yamledit.Edit{Action: yamledit.RemoveFrom, Path: extraArgs(), Index: &index})
		}
		return edits
	})
	known := c.remembered()
	if slices.ContainsFunc(r.census.departed, func(name string) bool { return !known.Has(name) }) {
		all := slices.DeleteFunc(slices.Concat(known, r.census.departed), r.census.staying.Has)
		slices.Sort(all)
		note := strings.Join(slices.Compact(all), " ")
		update.notes = map[string]*string{DepartedNote: &note}
		update.Changes = append(update.Changes,
			Change{"the note of departed hosts", cmp.Or(strings.Join(known, " "), "none"), note})
	}
	for i := range update.Changes {
		update.Changes[i].Where += " in the ConfigMap " + update.entry.Name
	}
	return update, err
}

func extraArgs() yamlpath.Path { return yamlpath.Path{{Key: "apiServer"}, {Key: "extraArgs"}} }

// extraArgument finds a flag's value in v1beta3's mapping, or in v1beta4's list, with the items that repeat it there.
func extraArgument(root *yamldoc.Node, name string) (value yamlpath.Path, repeats []int) {
	all, _ := yamledit.Get(root, extraArgs()) // the flag was read from it
	if all.Resolved().Kind != yamldoc.List {
		return append(extraArgs(), yamlpath.Step{Key: name}), nil
	}
	for i, item := range all.Resolved().Items {
		if found, _ := yamledit.Get(item, yamlpath.Path{{Key: "name"}}); found != nil && found.Text == name {
			repeats = append(repeats, i)
		}
	}
	first := yamlpath.Step{Kind: yamlpath.Index, Index: repeats[0]}
	return append(extraArgs(), first, yamlpath.Step{Key: "value"}), repeats[1:]
}

func (c *Cluster) planKubeconfig(entry pointers.Entry, server string, r Redirection) (Update, error) {
	update, movesServer := Update{entry: entry}, slices.Contains(r.Stale, server)
	if movesServer {
		update.Changes = []Change{{"the server in the ConfigMap " + entry.Name, server, r.Successor}}
	}
	// The server that gave us the ConfigMap has just shown a certificate from one of admin.conf's CAs.
	hasOtherCA := entry == pointers.ClusterInfo && c.stored.LacksCA(kube.Pins(c.admin.CAs))
	if hasOtherCA {
		update.Changes = append(update.Changes, Change{"the CA in the ConfigMap " + entry.Name, "another", "the cluster's"})
	}
	if update.Changes == nil {
		return update, nil
	}
	err := c.edit(&update, func(root *yamldoc.Node) (edits []yamledit.Edit) {
		if movesServer {
			edits = serverEdits(server, r.Successor)(root)
		}
		if hasOtherCA {
			edits = append(edits, caEdit(c.admin.CAs))
		}
		return edits
	})
	return update, err
}

func caEdit(cas []*x509.Certificate) yamledit.Edit {
	var bundle []byte
	for _, ca := range cas {
		bundle = append(bundle, pki.Encode(ca.Raw)...)
	}
	return yamledit.Edit{
		Path: yamlpath.Path{
			{Key: "clusters"}, {Kind: yamlpath.Index}, {Key: "cluster"}, {Key: "certificate-authority-data"},
		},
		Value: yamldoc.NewString(base64.StdEncoding.EncodeToString(bundle)),
	}
}

func (c *Cluster) edit(update *Update, editsFor func(*yamldoc.Node) []yamledit.Edit) (err error) {
	text := c.stored.ConfigMaps[update.entry].Data[update.entry.Key]
	if update.text, err = yamledit.Rewrite(text, editsFor); err != nil {
		return fmt.Errorf("cannot edit the ConfigMap %s: %w", update.entry, err)
	}
	return nil
}

// Apply makes an update, unless someone else has changed the ConfigMap since it was read.
func (c *Cluster) Apply(ctx context.Context, update Update) error {
	var patch kube.ConfigMapPatch
	patch.Metadata.ResourceVersion = c.stored.ConfigMaps[update.entry].Metadata.ResourceVersion
	patch.Metadata.Annotations = update.notes
	if update.text != "" {
		patch.Data = map[string]string{update.entry.Key: update.text}
	}
	err := c.api.PatchConfigMap(ctx, update.entry.ConfigMapName, patch)
	if err == nil && update.entry == pointers.KubeProxy {
		err = c.restartKubeProxy(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot update the ConfigMap %s, so run again: %w", update.entry, err)
	}
	return nil
}

func (c *Cluster) restartKubeProxy(ctx context.Context) error {
	now := c.machine.Clock.Now().UTC().Format(time.RFC3339)
	err := c.api.AnnotateDaemonSet(ctx, "kube-proxy", map[string]string{staticpod.Annotation: now})
	if kube.IgnoreMissing(err) != nil { // a network plugin may have taken its place
		return err
	}
	var patch kube.ConfigMapPatch
	patch.Metadata.Annotations = map[string]*string{restartNote: nil}
	return c.api.PatchConfigMap(ctx, pointers.KubeProxy.ConfigMapName, patch)
}
