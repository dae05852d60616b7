package etcdcerts

import (
	"fmt"

	"keelson/internal/engine/operation"
	"keelson/modules/etcdcerts/onhost"
)

// Operations are those of the role etcd_certs, in the order in which it runs them.
var Operations = []*operation.Operation{
	prepare,        // prepare.go: reads the variables, and tells each host what to inspect
	inspect,        // inspect.go: reads one directory
	inspectOutside, //             the same, for a host that the run can do without
	plan,           // plan.go:    decides every change
	prepareLater,   // prepare.go: under "serial", has later batches inspected before a CA is made
	collect,        // deliver.go: seals keys for the issuer
	issue,          //             signs, and seals each host's bundle
	onhost.Install, //             installs one host's bundle
	installOutside, //             the same, for a member that is not in the play
	sumUp,          // summary.go: says what changed

	report, // report.go: takes the place of plan and what follows it

	Rotation.Begin,           // rotation.go: the job, which has the operations above as its steps
	planStage.Operation,      // stage.go:    takes the place of plan
	checkMembers.Operation,   // restart.go:  holds etcd's member list against the inventory, and takes a snapshot
	restartMember.Operation,  //              restarts etcd on one host
	restartClients.Operation, //              restarts kube-apiserver, or runs the user's command
}

// These names are for the operations that answer in another's place.
const (
	collectName        = "etcd_certs.collect"
	issueName          = "etcd_certs.issue"
	installOutsideName = "etcd_certs.install_outside"
)

// turn is one item of a task's loop, which runs operations one after another, each on its own host.
type turn struct {
	Operation string `json:"operation"`
	Host      string `json:"host"`
	Label     string `json:"label"`
}

func turnsOf(operationName, label string, hosts []string) []turn {
	turns := []turn{}
	for _, host := range hosts {
		turns = append(turns, turn{operationName, host, label + " " + host})
	}
	return turns
}

// defineTurn defines an operation for such a loop. Ansible goes on with a loop after a failure, so this does not.
func defineTurn[Request, Reply any](name string, perform func(*operation.Run, *Request) (Reply, error),
) *operation.Operation {
	spec := operation.Spec{Name: name, Place: operation.OnHost, HandlesLoss: true}
	return operation.Define(spec, func(run *operation.Run, r *Request) (reply Reply, err error) {
		if run.Loss != "" {
			err = fmt.Errorf("%s does not answer. Bring it back, and run again to finish: %s", run.Host, run.Loss)
		} else {
			reply, err = perform(run, r)
		}
		if err != nil {
			run.Answer(collectName, operation.Everyone, operation.Reply{})
			run.Answer(issueName, operation.Everyone, operation.Reply{})
		}
		return reply, err
	})
}
