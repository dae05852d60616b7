package etcdhosts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdsnapshot"
	"keelson/modules/steps"
)

// Controller stands for the controller where a [Transfer] names a machine.
const Controller = ""

// Transfer is a message for everyone: a snapshot that is to be copied, and the steps that do it.
type Transfer struct {
	File  etcdsnapshot.File
	From  string
	To    map[string]string    // the copy's path, by machine
	Steps map[int]TransferStep // by the number of the step
}

// TransferStep is one step of a transfer.
type TransferStep struct {
	Machine string
	Part    int // or expecting
}

// expecting is the part with which a recipient makes room and gives out its key.
const expecting = -1

// Plan returns the steps, which begin at a number. The controller's steps go by the name of any host.
func (t *Transfer) Plan(role string, recipients []string, anyHost string, first int) (items []steps.Item) {
	t.Steps = map[int]TransferStep{}
	add := func(verb, machine string, part int, label string) {
		t.Steps[first+len(items)] = TransferStep{machine, part}
		items = append(items, steps.Item{
			Operation: role + "." + verb, Host: cmp.Or(machine, anyHost), Label: label + " on " + nameOf(machine),
		})
	}
	for _, machine := range recipients {
		add("receive", machine, expecting, "make room for the snapshot")
	}
	for part := 0; part < t.File.Parts() && len(recipients) > 0; part++ {
		add("send", t.From, part, fmt.Sprintf("read part %d of %d", part+1, t.File.Parts()))
		for _, machine := range recipients {
			add("receive", machine, part, fmt.Sprintf("write part %d of %d", part+1, t.File.Parts()))
		}
	}
	return items
}

func nameOf(machine string) string { return cmp.Or(machine, "the controller") }

// recipientKey is a message from each recipient.
type recipientKey struct{ Machine, Public string }

// parcel is a message for each recipient: the latest part, sealed. The controller's is filed for everyone.
type parcel struct{ Sealed string }

// CheckOnController refuses what needs the controller's own files, where the controller cannot run our binary.
func CheckOnController(run *operation.Run) error {
	if run.Place != operation.OnController {
		return errors.New("only a controller that runs Linux can hold the snapshot: copy the file yourself")
	}
	return nil
}

// OnController words an error of the controller's own files, where the usual advice to use --become is of no help.
func OnController(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("on the controller, %s. The user who runs Ansible needs that access, "+
			"since become has no effect there", err.Error())
	}
	return fmt.Errorf("on the controller, %w", err)
}

// done ends the step.
func (s TransferStep) done(run *operation.Run, role string, err error) (operation.Reply, error) {
	if err != nil && s.Machine == Controller && run.Place == operation.OnController {
		err = OnController(err)
	}
	return steps.Done(run, role, err)
}

// arrive returns nil once the operation runs on the step's machine.
func (s TransferStep) arrive(run *operation.Run) error {
	switch {
	case run.Loss != "":
		return steps.Lost(run)
	case s.Machine == Controller:
		return CheckOnController(run)
	case run.Place == operation.OnController:
		return operation.ErrNeedsHost
	}
	return nil
}

type sendRequest struct {
	Given    steps.Given             `from:"task"`
	Transfer Transfer                `from:"mail"`
	Keys     map[string]recipientKey `from:"all mail"`
}

// Send defines the operation that reads a part, and seals it to each recipient.
func Send(role string) *operation.Operation {
	spec := operation.Spec{Name: role + ".send", Place: operation.OnController, HandlesLoss: true}
	return operation.Define(spec, func(run *operation.Run, r *sendRequest) (operation.Reply, error) {
		step := r.Transfer.Steps[r.Given.Number]
		err := step.arrive(run)
		for _, key := range r.Keys {
			var sealed string
			if err == nil {
				sealed, err = r.Transfer.File.SealPart(step.Part, nameOf(key.Machine), key.Public)
				run.Send(key.Machine, parcel{sealed})
			}
		}
		return step.done(run, role, err)
	})
}

type receiveRequest struct {
	Given    steps.Given `from:"task"`
	Transfer Transfer    `from:"mail"`
	Parcel   *parcel     `from:"mail"`
}

// Receive defines the operation that writes a part.
func Receive(role string) *operation.Operation {
	spec := operation.Spec{Name: role + ".receive", Place: operation.OnController, HandlesLoss: true}
	return operation.Define(spec, func(run *operation.Run, r *receiveRequest) (operation.Reply, error) {
		step := r.Transfer.Steps[r.Given.Number]
		arrival := etcdsnapshot.Arrival{File: r.Transfer.File, Recipient: nameOf(step.Machine)}
		arrival.Path = r.Transfer.To[step.Machine]
		err := step.arrive(run)
		switch {
		case err != nil:
		case step.Part == expecting:
			key := recipientKey{Machine: step.Machine}
			key.Public, err = arrival.Expect()
			run.Send(step.Machine, key)
		default:
			err = arrival.Receive(step.Part, r.Parcel.Sealed)
		}
		return step.done(run, role, err)
	})
}
