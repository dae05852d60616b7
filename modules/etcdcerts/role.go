package etcdcerts

import "keelson/internal/engine/operation"

// Role is keelson.kube.etcd_certs.
var Role = operation.Role{
	Name:       "etcd_certs",
	Operations: Operations,
	EntryPoints: []operation.EntryPoint{{
		Name:    "main",
		Summary: "Give every host its etcd certificates",
		Description: []string{
			"Inspects every host, issues what is needed on one member, and installs what differs. It never replaces" +
				" a CA.",
			"Sets C(etcd_client_cert_serial) and C(etcd_secret_changed), and notifies C(Set etcd_secret_changed).",
			"Settings for the whole cluster, such as names, key types and lifetimes, are the first member's.",
		},
	}, {
		Name:    "report",
		Summary: "Print a table of the cluster's certificates, and fail when one is due",
		Description: []string{
			"Changes nothing. The variables of the main entry point say what should be there.",
		},
	}, {
		Name:    "rotate",
		Summary: "Replace the CA of a live cluster",
		Description: []string{
			"Trusts both CAs, reissues from the new one, then drops the old one. Run again, it resumes; after a " +
				"finished rotation it starts another.",
			"Needs every host that has a certificate, in one play with C(any_errors_fatal) and no C(serial). The " +
				"main entry point's variables apply too.",
		},
	}},
}
