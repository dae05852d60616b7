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

// Controller stands for the controller where a [Carriage] names a machine.
const Controller = ""

// Carriage is a message for everyone: a snapshot that is to be copied, and the steps that do it.
type Carriage struct {
	File etcdsnapshot.File
	From string
	To   map[string]string // the copy's path, by machine
	Legs map[int]Leg       // by the number of the step
}

// Leg is one step of a carriage.
type Leg struct {
	Machine string
	Part    int // or expecting
}

// expecting is the part with which a recipient makes room and gives out its key.
const expecting = -1

// Plan returns the steps, which begin at a number. The controller's steps go by the name of any host.
func (c *Carriage) Plan(role string, recipients []string, anyHost string, first int) (items []steps.Item) {
	c.Legs = map[int]Leg{}
	add := func(verb, machine string, part int, label string) {
		c.Legs[first+len(items)] = Leg{machine, part}
		items = append(items, steps.Item{
			Operation: role + "." + verb, Host: cmp.Or(machine, anyHost), Label: label + " on " + nameOf(machine),
		})
	}
	for _, machine := range recipients {
		add("receive", machine, expecting, "make room for the snapshot")
	}
	for part := 0; part < c.File.Parts() && len(recipients) > 0; part++ {
		add("send", c.From, part, fmt.Sprintf("read part %d of %d", part+1, c.File.Parts()))
		for _, machine := range recipients {
			add("receive", machine, part, fmt.Sprintf("write part %d of %d", part+1, c.File.Parts()))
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

// done ends the leg's step.
func (l Leg) done(run *operation.Run, role string, err error) (operation.Reply, error) {
	if err != nil && l.Machine == Controller && run.Place == operation.OnController {
		err = OnController(err)
	}
	return steps.Done(run, role, err)
}

// arrive returns nil once the operation runs on the leg's machine.
func (l Leg) arrive(run *operation.Run) error {
	switch {
	case run.Loss != "":
		return steps.Lost(run)
	case l.Machine == Controller:
		return CheckOnController(run)
	case run.Place == operation.OnController:
		return operation.ErrNeedsHost
	}
	return nil
}

type sendRequest struct {
	Given    steps.Given             `from:"task"`
	Carriage Carriage                `from:"mail"`
	Keys     map[string]recipientKey `from:"all mail"`
}

// Send defines the operation that reads a part, and seals it to each recipient.
func Send(role string) *operation.Operation {
	spec := operation.Spec{Name: role + ".send", Place: operation.OnController, HandlesLoss: true}
	return operation.Define(spec, func(run *operation.Run, r *sendRequest) (operation.Reply, error) {
		leg := r.Carriage.Legs[r.Given.Number]
		err := leg.arrive(run)
		for _, key := range r.Keys {
			var sealed string
			if err == nil {
				sealed, err = r.Carriage.File.SealPart(leg.Part, nameOf(key.Machine), key.Public)
				run.Send(key.Machine, parcel{sealed})
			}
		}
		return leg.done(run, role, err)
	})
}

type receiveRequest struct {
	Given    steps.Given `from:"task"`
	Carriage Carriage    `from:"mail"`
	Parcel   *parcel     `from:"mail"`
}

// Receive defines the operation that writes a part.
func Receive(role string) *operation.Operation {
	spec := operation.Spec{Name: role + ".receive", Place: operation.OnController, HandlesLoss: true}
	return operation.Define(spec, func(run *operation.Run, r *receiveRequest) (operation.Reply, error) {
		leg := r.Carriage.Legs[r.Given.Number]
		arrival := etcdsnapshot.Arrival{File: r.Carriage.File, Recipient: nameOf(leg.Machine)}
		arrival.Path = r.Carriage.To[leg.Machine]
		err := leg.arrive(run)
		switch {
		case err != nil:
		case leg.Part == expecting:
			key := recipientKey{Machine: leg.Machine}
			key.Public, err = arrival.Expect()
			run.Send(leg.Machine, key)
		default:
			err = arrival.Receive(leg.Part, r.Parcel.Sealed)
		}
		return leg.done(run, role, err)
	})
}
