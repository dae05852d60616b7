package etcdcerts

import (
	"bytes"
	"encoding/json"
	"errors"

	"keelson/internal/base/ansible"
	"keelson/internal/base/safefile"
	"keelson/internal/job/etcdcerts"
)

type args struct {
	Dir       ansible.Path  `arg:"dir" aliases:"path" default:"/etc/ssl/etcd/ssl" doc:"The certificate directory."`
	State     string        `arg:"state" default:"present" choices:"present,report" doc:"C(present) issues what is needed. C(report) changes nothing, and describes each certificate."`
	Members   []member      `arg:"members" doc:"The etcd members. Each is a name, or a mapping of C(name) and C(names), its addresses and further DNS names. Each gets a member and an admin pair."`
	Nodes     []string      `arg:"nodes" doc:"The hosts that get a client pair."`
	Clients   []string      `arg:"clients" doc:"The programs that get a client pair, as C(client-NAME)."`
	AltNames  []string      `arg:"alt_names" doc:"DNS names and addresses for every member's certificate, besides localhost and the loopback addresses."`
	DropNames []string      `arg:"drop_names" doc:"DNS names and addresses to take out of every certificate. A reissue keeps all the others that a certificate has."`
	KeyType   string        `arg:"key_type" choices:"rsa,ecdsa" doc:"The type of the private keys. Keys of any other type are replaced. When not set, existing keys are kept and new ones are RSA."`
	KeySize   int           `arg:"key_size" doc:"The size of a key in bits: 2048 (the default) to 8192 for RSA; 256 (the default), 384 or 521 for ECDSA. With C(key_type), keys of any other size are replaced; without, only smaller RSA keys."`
	Days      int           `arg:"days" default:"36500" doc:"How many days a new certificate lasts. It never outlives its CA."`
	CADays    int           `arg:"ca_days" default:"36500" doc:"How many days a new CA lasts."`
	RenewDays *int          `arg:"renew_days" doc:"Renew a certificate this many days before it expires. By default 30, or a third of C(days) if that is less."`
	WarnDays  int           `arg:"warn_days" default:"30" doc:"A report marks as due what expires within this many days."`
	Force     bool          `arg:"force" default:"false" doc:"Replace every certificate and key, but never the CA."`
	CreateCA  bool          `arg:"create_ca" default:"true" doc:"Allow making a CA, where there is no trace of one."`
	CAFile    ansible.Path  `arg:"ca_file" doc:"Your own CA, on the host, as PEM or DER. Of a chain, only the issuing CA goes into C(ca.pem). It never replaces another CA."`
	CAKeyFile ansible.Path  `arg:"ca_key_file" doc:"The key of the CA in C(ca_file), on the host, with no passphrase."`
	Prune     bool          `arg:"prune" default:"false" doc:"Remove the pairs that this CA issued for hosts and clients that are not listed. This does not revoke them."`
	Owner     string        `arg:"owner" doc:"The owner of the directory and its files. When not set, files keep theirs and new ones follow the directory."`
	Group     string        `arg:"group" doc:"The group of the directory and its files. When not set, files keep theirs and new ones follow the directory."`
	Mode      safefile.Mode `arg:"mode" doc:"The mode of the files, keys included. When not set, files keep theirs and new ones follow the directory."`
	DirMode   safefile.Mode `arg:"dir_mode" doc:"The directory's mode. A new one gets 0700 when this is not set."`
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
		Path: string(a.Dir), Owner: a.Owner, Group: a.Group, DirMode: a.DirMode, CertMode: a.Mode, KeyMode: a.Mode,
		CAFile: string(a.CAFile), CAKeyFile: string(a.CAKeyFile),
	}
}

func (a *args) policy() policy {
	var clients []client
	for _, name := range a.Clients {
		clients = append(clients, client{Name: name})
	}
	return policy{
		AltNames: a.AltNames, DropNames: a.DropNames, Clients: clients,
		KeyType: a.KeyType, KeySize: a.KeySize, Days: a.Days, CADays: a.CADays,
		RenewDays: a.RenewDays, WarnDays: a.WarnDays, CreateCA: a.CreateCA, Prune: a.Prune,
	}
}
