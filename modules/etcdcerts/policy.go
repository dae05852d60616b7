package etcdcerts

import (
	"fmt"
	"strings"
	"time"

	"keelson/internal/ansible"
	"keelson/internal/etcdcerts"
	"keelson/internal/pki"
	"keelson/internal/safefile"
)

// rolePrefix turns the name of a module's argument into that of the role's variable.
const rolePrefix = "etcd_certs_"

// policy is what holds for the whole cluster. The role takes it from the first member.
type policy struct {
	AltNames  []string `arg:"etcd_certs_alt_names"`
	AltIPs    []string `arg:"etcd_certs_alt_ips"`
	DropNames []string `arg:"etcd_certs_drop_names"`
	KeyType   string   `arg:"etcd_certs_key_type" choices:"rsa,ecdsa"`
	KeySize   int      `arg:"etcd_certs_key_size"`
	Days      int      `arg:"etcd_certs_days" default:"36500"`
	CADays    int      `arg:"etcd_certs_ca_days" default:"36500"`
	RenewDays *int     `arg:"etcd_certs_renew_days"`
	WarnDays  int      `arg:"etcd_certs_warn_days" default:"30"`
	CreateCA  bool     `arg:"etcd_certs_create_ca" default:"true"`
	Prune     bool     `arg:"etcd_certs_prune"`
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
			if _, ok := pki.CanonicalName(name); !ok {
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
	return request, request.Key.Validate()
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
