package etcdcerts

import (
	"fmt"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
	"keelson/internal/job/etcdcerts"
)

// rolePrefix turns the name of a module's argument into that of the role's variable.
const rolePrefix = "etcd_certs_"

// policy is what holds for the whole cluster. The role takes it from the first member.
type policy struct {
	AltNames  []string `arg:"etcd_certs_alt_names" role:"{{ etcd_cert_alt_names | default(['etcd', 'etcd.kube-system', 'etcd.kube-system.svc', 'etcd.kube-system.svc.' ~ dns_domain | default(cluster_name | default('cluster.local'))]) }}" for:"main" doc:"DNS names for every member's certificate. By default C(etcd_cert_alt_names), else those of the etcd Service."`
	AltIPs    []string `arg:"etcd_certs_alt_ips" role:"{{ etcd_cert_alt_ips | default([]) }}" for:"main" doc:"Addresses for every member's certificate. By default C(etcd_cert_alt_ips)."`
	DropNames []string `arg:"etcd_certs_drop_names" for:"main" doc:"DNS names and addresses to take out of every certificate. A reissue keeps all the others that a certificate has."`
	Clients   []client `arg:"etcd_certs_clients" for:"main,report,rotate" doc:"Programs that get a client pair, C(client-NAME), on every member. Each is a name, or a mapping of C(name) and C(host). The first member's list counts."`
	KeyType   string   `arg:"etcd_certs_key_type" choices:"rsa,ecdsa" for:"main,rotate" doc:"The type of the private keys. Keys of any other type are replaced. When empty, existing keys are kept and new ones are RSA."`
	KeySize   int      `arg:"etcd_certs_key_size" role:"{{ 0 if etcd_certs_key_type == 'ecdsa' else certificates_key_size | default(0) }}" for:"main" doc:"The size of a new key, in bits. By default C(certificates_key_size) for RSA, else 2048; 256 for ECDSA."`
	Days      int      `arg:"etcd_certs_days" default:"36500" role:"{{ certificates_duration | default(36500) }}" for:"main,rotate" doc:"How many days a new certificate lasts. By default C(certificates_duration), else 36500."`
	CADays    int      `arg:"etcd_certs_ca_days" default:"36500" role:"{{ certificates_duration | default(36500) }}" for:"main,rotate" doc:"How many days a new CA lasts. By default C(certificates_duration), else 36500."`
	RenewDays *int     `arg:"etcd_certs_renew_days" for:"main" doc:"Renew a certificate this many days before it expires. By default 30, or a third of the lifetime if that is less."`
	WarnDays  int      `arg:"etcd_certs_warn_days" default:"30" for:"report" doc:"Fail when a certificate expires within this many days."`
	CreateCA  bool     `arg:"etcd_certs_create_ca" default:"true" role:"-" for:"main" doc:"Allow making a CA, when every host answers and none has a trace of one. By default true, but under AWX a cluster's first CA is made only if you set this, since a job slice can look like a new cluster."`
	Prune     bool     `arg:"etcd_certs_prune" for:"main" doc:"Remove the pairs that this CA issued for hosts that have left the inventory, and for clients that are no longer listed. This does not revoke them."`
}

type client struct {
	Name string `arg:"name,required" doc:"The client's name."`
	Host string `arg:"host" doc:"A host of the inventory that also gets the pair and C(ca.pem), in its own C(etcd_certs_dir)."`
}

// ParseShorthand reads a name alone.
func (c *client) ParseShorthand(name string) error {
	c.Name = name
	return nil
}

// request checks the policy, and returns a request that lacks only its hosts.
// Its messages put the prefix before each setting's name.
func (p policy) request(task *ansible.Task, prefix string) (*etcdcerts.Request, error) {
	request := &etcdcerts.Request{
		Now: time.Now(), Key: pki.KeySpec{Type: p.KeyType, Bits: p.KeySize},
		Days: p.Days, CADays: p.CADays, RenewDays: min(30, p.Days/3), CreateCA: p.CreateCA, Prune: p.Prune,
	}
	if p.RenewDays != nil {
		request.RenewDays = *p.RenewDays
	}
	for _, listed := range p.Clients {
		request.Clients = append(request.Clients, etcdcerts.Client(listed))
	}
	if err := etcdcerts.CheckClients(request.Clients); err != nil {
		return nil, fmt.Errorf("%sclients: %w", prefix, err)
	}
	const most = 1_000_000 // keeps every date before the year 9999
	for _, limit := range []struct {
		name         string
		value, least int
	}{
		{"days", p.Days, 1}, {"ca_days", p.CADays, 1}, {"renew_days", request.RenewDays, 0}, {"warn_days", p.WarnDays, 0},
	} {
		if limit.value < limit.least || limit.value > most {
			return nil, fmt.Errorf("%s%s is %d: give a number from %d to %d",
				prefix, limit.name, limit.value, limit.least, most)
		}
	}
	for setting, names := range map[string][]string{"alt_names": p.AltNames, "alt_ips": p.AltIPs} {
		// A survey's answer is one string, and may have spaces or a name on each line.
		for name := range strings.FieldsSeq(strings.Join(names, " ")) {
			if _, ok := pki.CanonicalName(name); !ok || pki.IsMistypedAddress(name) {
				return nil, fmt.Errorf("%q, in %s%s, cannot go into the certificate of a member: "+
					"give an IP address, or a DNS name in ASCII", name, prefix, setting)
			}
			request.SharedNames = append(request.SharedNames, name)
		}
	}
	for given := range strings.FieldsSeq(strings.Join(p.DropNames, " ")) {
		name, ok := pki.CanonicalName(given)
		if !ok {
			return nil, fmt.Errorf("%q, in %sdrop_names, is neither an IP address nor a DNS name", given, prefix)
		}
		request.DropNames = append(request.DropNames, name)
	}
	if request.RenewDays >= request.Days {
		task.Warnf("%srenew_days (%d) is not less than %[1]sdays (%[3]d), so every run renews every certificate",
			prefix, request.RenewDays, request.Days)
	}
	if err := request.Key.Validate(); err != nil {
		name := prefix + "key_size"
		if prefix == rolePrefix && p.KeyType != "ecdsa" {
			name += ", or else certificates_key_size,"
		}
		return nil, fmt.Errorf("%s is %d, and %w", name, p.KeySize, err)
	}
	return request, nil
}

// checkDirectory refuses settings that cannot be meant. Its messages put the prefix before each setting's name.
func checkDirectory(task *ansible.Task, directory etcdcerts.Directory, prefix string) error {
	for name, mode := range map[string]safefile.Mode{"mode": directory.CertMode, "dir_mode": directory.DirMode} {
		if bits := mode.Apply(0o600, false); bits&0o400 == 0 || bits&0o002 != 0 {
			return fmt.Errorf("%s%s comes to %04o, which the owner cannot read or anyone can write: "+
				`give it in quotes and with its leading zero, as "0750"`, prefix, name, bits)
		}
	}
	if directory.CAKeyFile != "" && directory.CAFile == "" {
		return fmt.Errorf("%sca_key_file needs %[1]sca_file: name the CA's certificate too", prefix)
	}
	if directory.KeyMode.Apply(0o600, false)&0o004 != 0 {
		task.Warnf("%smode is %s, so every user who can enter the directory can read the private keys",
			prefix, directory.KeyMode)
	}
	return nil
}
