package etcdcerts

import (
	"fmt"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/modules/etcdcerts/onhost"
)

// job is a message for everyone: what the run is about.
type job struct {
	Kind    onhost.JobKind
	Policy  policy
	Members []string
	Nodes   []string // the hosts that need a node pair
	Clients []string // those, and the hosts of etcd_certs_clients
	Batch   []string // the hosts with which the role began
	Outside []string // the hosts that are inspected by delegation, since they are not in the batch
	NotOurs string   // why the role leaves the certificates alone, if it does

	GivenCA      bool // the user named the first CA, or for a rotation the next
	MayReplaceCA bool // by one that a rotation makes
	MayBeSliced  bool
}

func (j *job) isMember(host string) bool { return slices.Contains(j.Members, host) }

func (j *job) serves(host string) bool {
	return j.NotOurs == "" && (j.isMember(host) || slices.Contains(j.Clients, host))
}

var prepare = operation.Define(
	operation.Spec{Name: "etcd_certs.prepare", Place: operation.OnController, Order: operation.Begins}, runPrepare)

type prepareRequest struct {
	Given struct {
		Kind onhost.JobKind `arg:"job" default:"converge" choices:"converge,report"`
	} `from:"task"`
	Inventory operation.Inventory       `from:"inventory"`
	Members   map[string]memberSettings `from:"variables" of:"etcd"`
	Hosts     map[string]hostSettings   `from:"variables" of:"etcd,batch,clients"`
	Workers   map[string]struct {
		IsClient bool `arg:"etcd_certs_client" role:"{{ calico_datastore | default('kdd') == 'etcd' if kube_network_plugin | default('calico') == 'calico' else kube_network_plugin in ['flannel', 'cilium'] or cilium_deploy_additionally | default(false) | bool }}" for:"main" doc:"Whether a worker talks to etcd, and so needs a pair. By default this follows C(kube_network_plugin)."`
	} `from:"variables" of:"cluster"`
}

type prepareReply struct {
	Outside []string `json:"outside,omitzero"`
}

func runPrepare(run *operation.Run, r *prepareRequest) (prepareReply, error) {
	job, err := r.job()
	if err != nil {
		return prepareReply{}, err
	}
	switch {
	case job.NotOurs != "" && job.Kind == onhost.Rotating:
		return prepareReply{}, fmt.Errorf("%s. There is no CA of ours to rotate", job.NotOurs)
	case job.NotOurs != "":
		run.Warnf("%s. keelson.kube.etcd_certs makes no CA, and writes nothing", job.NotOurs)
	default:
		// A mistake is named before any host is asked. The plan gives the warnings.
		if _, err := job.Policy.request(new(ansible.Task), rolePrefix); err != nil {
			return prepareReply{}, err
		}
		r.Members[job.Members[0]].warnOfIgnored(run.Task)
	}
	run.Send(operation.Everyone, job)
	for _, host := range slices.Concat(r.Inventory.Batch, job.Outside) {
		settings := r.Hosts[host]
		untouched := onhost.Outcome{}.After(settings.history())
		if !job.serves(host) {
			run.Answer(onhost.InspectName, host, untouched)
			run.Answer(onhost.InstallName, host, untouched)
		}
		if settings.groupSettings != r.Hosts[run.Host].groupSettings && slices.Contains(r.Inventory.Batch, host) {
			run.Answer(onhost.InspectName, host, operation.Refuse(fmt.Errorf("%s names other keelson_*_group groups "+
				"than %s, and one run of the role serves one cluster: give each cluster its own play", host, run.Host)))
		} else if err := assign(run, host, settings, job, r.Inventory); err != nil {
			return prepareReply{}, err
		}
	}
	return prepareReply{Outside: job.Outside}, nil
}

func (r *prepareRequest) job() (*job, error) {
	if err := r.Inventory.RequireEtcd(); err != nil {
		return nil, err
	}
	members := r.Inventory.Etcd
	j := &job{Kind: r.Given.Kind, Policy: r.Members[members[0]].policy, Members: members, Outside: []string{}}
	j.Batch, j.MayReplaceCA = r.Inventory.Batch, j.Policy.CreateCA
	first := r.Members[members[0]]
	j.MayBeSliced = (first.InAWX || first.InTower) && !first.CreateCAIsSet
	for _, member := range members {
		if j.NotOurs = r.Members[member].whyNotOurs(); j.NotOurs != "" {
			return j, nil
		}
		j.GivenCA = j.GivenCA || r.Hosts[member].directory(member, j).CAFile != ""
		j.MayReplaceCA = j.MayReplaceCA && r.Hosts[member].CAFile == ""
	}
	j.Outside, j.Nodes = operation.Without(members, r.Inventory.Batch), slices.Clone(r.Inventory.ControlPlane)
	for _, worker := range operation.Without(r.Inventory.Cluster, r.Inventory.ControlPlane) {
		if r.Workers[worker].IsClient {
			j.Nodes = append(j.Nodes, worker)
		}
	}
	return j, r.addClients(j)
}

// addClients has a host that is no part of the cluster reached by delegation, since no play of ours has it.
func (r *prepareRequest) addClients(j *job) error {
	var hosts []string
	for _, listed := range j.Policy.Clients {
		if _, isKnown := r.Hosts[listed.Host]; isKnown {
			hosts = append(hosts, listed.Host)
		} else if listed.Host != "" {
			return fmt.Errorf("%sclients gives %s the host %q, which the inventory lacks: add it there, in any group",
				rolePrefix, listed.Name, listed.Host)
		}
	}
	j.Clients = operation.Distinct(j.Nodes, hosts)
	reached := slices.Concat(r.Inventory.Cluster, j.Batch, j.Outside)
	j.Outside = append(j.Outside, operation.Without(operation.Distinct(hosts), reached)...)
	return nil
}

func assign(run *operation.Run, host string, settings hostSettings, job *job, inventory operation.Inventory) error {
	if !job.serves(host) {
		return nil
	}
	task := onhost.Assignment{
		Kind: job.Kind, Directory: settings.directory(host, job),
		History: settings.history(),
		// Forcing follows the batch, so that --limit narrows it and serial does not repeat it.
		Force: settings.Force && job.Kind == onhost.Converging && !slices.Contains(job.Outside, host),
	}
	// An API server on a client's host is another cluster's.
	isOurs := job.isMember(host) || slices.Contains(inventory.Cluster, host)
	if job.Kind == onhost.Rotating && isOurs || slices.Contains(inventory.ControlPlane, host) {
		task.Manifest = settings.Manifest
	}
	if job.Kind != onhost.Reporting && job.isMember(host) {
		task.EnvFile = settings.EnvFile
	}
	if err := checkDirectory(run.Task, task.Directory, rolePrefix); err != nil {
		return fmt.Errorf("%s: %w", host, err)
	}
	if task.HasPrograms() {
		run.UseFullBinary(host)
	}
	run.Send(host, task)
	return nil
}

var prepareLater = operation.Define(
	operation.Spec{Name: "etcd_certs.prepare_later", Place: operation.OnController}, runPrepareLater)

type prepareLaterRequest struct {
	Given struct {
		Hosts []string `arg:"hosts,required"`
	} `from:"task"`
	Inventory operation.Inventory     `from:"inventory"`
	Job       job                     `from:"mail"`
	Hosts     map[string]hostSettings `from:"variables" of:"play"`
}

func runPrepareLater(run *operation.Run, r *prepareLaterRequest) (operation.Reply, error) {
	r.Job.Outside = append(r.Job.Outside, r.Given.Hosts...)
	run.Send(operation.Everyone, r.Job)
	for _, host := range r.Given.Hosts {
		if err := assign(run, host, r.Hosts[host], &r.Job, r.Inventory); err != nil {
			return operation.Reply{}, err
		}
	}
	return operation.Reply{}, nil
}
