package etcdcerts

import "keelson/internal/operation"

// Operations are those of the role etcd_certs, in the order in which it runs them.
var Operations = []*operation.Operation{
	prepare,        // prepare.go: reads the variables, and tells each host what to inspect
	inspect,        // inspect.go: reads one directory
	inspectOutside, //             the same, for a host that the run can do without
	plan,           // plan.go:    decides every change
	prepareLater,   // prepare.go: under "serial", has later batches inspected before a CA is made
	collect,        // deliver.go: seals keys for the issuer
	issue,          //             signs, and seals each host's bundle
	install,        //             installs one host's bundle

	report, // report.go: takes the place of plan and what follows it

	prepareRotation, // rotate.go:   reads the variables that only a rotation needs
	checkMembers,    // restart.go:  holds etcd's member list against the inventory
	takeSnapshot,    // snapshot.go: saves etcd's data before the first stage
	restartMember,   // restart.go:  restarts etcd on one host
	restartClients,  //              restarts kube-apiserver, or runs the user's command
}

// installName is for the operations that answer in install's place.
const installName = "etcd_certs.install"
