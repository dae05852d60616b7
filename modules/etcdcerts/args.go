package etcdcerts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/etcdcerts"
	"keelson/internal/pki"
	"keelson/internal/safefile"
)

type args struct {
	Dir       ansible.Path  `arg:"dir" aliases:"path" default:"/etc/ssl/etcd/ssl" doc:"The certificate directory."`
	State     string        `arg:"state" default:"present" choices:"present,report" doc:"C(report) changes nothing, and describes each certificate."`
	Members   []member      `arg:"members" doc:"The etcd members. Each is a name, or a mapping of C(name) and C(names), its addresses and further DNS names. Each gets a member and an admin pair."`
	Nodes     []string      `arg:"nodes" doc:"The hosts that get a client pair."`
	AltNames  []string      `arg:"alt_names" doc:"DNS names and addresses for every member's certificate, besides localhost and the loopback addresses."`
	KeyType   string        `arg:"key_type" choices:"rsa,ecdsa" doc:"Replace keys of any other type. When not set, existing keys stay and new ones are RSA."`
	KeySize   int           `arg:"key_size" doc:"Bits: 2048 (the default) to 8192 for RSA; 256 (the default), 384 or 521 for ECDSA. With C(key_type), keys of any other size are replaced; without, only smaller RSA keys."`
	Days      int           `arg:"days" default:"36500" doc:"How long a new certificate lasts. It never outlives its CA."`
	CADays    int           `arg:"ca_days" default:"36500" doc:"How long a new CA lasts."`
	RenewDays *int          `arg:"renew_days" doc:"Renew a certificate this many days before it expires. By default 30, or a third of C(days) if that is less."`
	WarnDays  int           `arg:"warn_days" default:"30" doc:"A report marks as due what expires within this many days."`
	Force     bool          `arg:"force" default:"false" doc:"Replace every certificate and key, but never the CA."`
	CreateCA  bool          `arg:"create_ca" default:"true" doc:"Allow making a CA, where there is no trace of one."`
	CAFile    ansible.Path  `arg:"ca_file" doc:"Your own CA, on the host. Of a chain, only the issuing CA goes into C(ca.pem). It never replaces another CA."`
	CAKeyFile ansible.Path  `arg:"ca_key_file" doc:"That CA's key, on the host, with no passphrase."`
	Prune     bool          `arg:"prune" default:"false" doc:"Remove the files of hosts that are not listed. This does not revoke them."`
	Owner     string        `arg:"owner" doc:"The owner of the directory and its files. When not set, files keep theirs and new ones follow the directory."`
	Group     string        `arg:"group" doc:"Likewise, the group."`
	Mode      safefile.Mode `arg:"mode" doc:"Likewise, the files' mode."`
	DirMode   safefile.Mode `arg:"dir_mode" doc:"The directory's mode. A new one gets 0700 when this is not set."`

	Step    string          `arg:"step,internal" choices:"inspect,plan,report,collect,issue,install,health,restart"`
	Message json.RawMessage `arg:"message,internal"`
	// These two are the user's text, and so need coercion.
	MemberVariables map[string]endpoints.Host `arg:"hosts,internal"`
	Timeout         int                       `arg:"restart_timeout,internal"`
}

type member struct {
	Name  string   `json:"name"`
	Names []string `json:"names"`
}

func (m *member) UnmarshalJSON(raw []byte) error {
	type mapping member
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if json.Unmarshal(raw, &m.Name) != nil && decoder.Decode((*mapping)(m)) != nil {
		return errors.New("give a name, or a mapping with only name (a string) and names (a list of strings)")
	}
	return nil
}

func (a *args) directory() etcdcerts.Directory {
	return etcdcerts.Directory{
		Path:   string(a.Dir),
		Files:  safefile.Attributes{Owner: a.Owner, Group: a.Group, Mode: a.Mode},
		Self:   safefile.Attributes{Owner: a.Owner, Group: a.Group, Mode: a.DirMode},
		CAFile: string(a.CAFile), KeyFile: string(a.CAKeyFile),
	}
}

// request returns what the arguments say of a request, which lacks only its hosts.
func (a *args) request() (*etcdcerts.Request, error) {
	request := &etcdcerts.Request{
		// A survey's answer is one string, and may have spaces or a name on each line.
		SharedNames: strings.Fields(strings.Join(a.AltNames, " ")),
		Key:         pki.KeySpec{Type: a.KeyType, Bits: a.KeySize},
		Days:        a.Days, CADays: a.CADays, RenewDays: min(30, a.Days/3),
		CreateCA: a.CreateCA, GivenCA: a.CAFile != "", Force: a.Force, Prune: a.Prune,
	}
	if a.RenewDays != nil {
		request.RenewDays = *a.RenewDays
	}
	const most = 1_000_000 // keeps every date before the year 9999
	for _, limit := range []struct {
		name         string
		value, least int
	}{{"days", a.Days, 1}, {"ca_days", a.CADays, 1}, {"renew_days", request.RenewDays, 0}, {"warn_days", a.WarnDays, 0}} {
		if limit.value < limit.least || limit.value > most {
			return nil, fmt.Errorf("%s is %d: give a number from %d to %d", limit.name, limit.value, limit.least, most)
		}
	}
	for name, mode := range map[string]safefile.Mode{"mode": a.Mode, "dir_mode": a.DirMode} {
		if bits := mode.Apply(0o600, false); bits&0o400 == 0 || bits&0o002 != 0 {
			return nil, fmt.Errorf(`%s comes to %04o, which the owner cannot read or anyone can write: give it in quotes and with its leading zero, as "0750"`, name, bits)
		}
	}
	if a.CAKeyFile != "" && a.CAFile == "" {
		return nil, errors.New("ca_key_file needs ca_file: name the CA's certificate too")
	}
	return request, request.Key.Validate()
}
