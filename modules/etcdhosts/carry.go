package etcdhosts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/etcdsnapshot"
)

// Controller stands for the controller where a [Transfer] names a machine.
const Controller = ""

// Actions are those of a transfer, which jobs share.
var Actions = []*operation.Operation{send.Operation, receive.Operation}

// Transfer is a snapshot that is to be copied.
type Transfer struct {
	File etcdsnapshot.File
	From string
	To   map[string]string // the copy's path, by machine
}

// part is one step of a transfer.
type part struct {
	File    etcdsnapshot.File
	Number  int // or expecting
	Machine string
	Path    string // of a recipient's copy
}

// expecting is the part with which a recipient makes room and gives out its key.
const expecting = -1

// Steps returns the steps that copy it. The controller's go by the name of any host.
func (t Transfer) Steps(anyHost string) (steps []*runner.Step) {
	add := func(action runner.Action[part, runner.Nothing], machine string, number int, label string) {
		args := part{t.File, number, machine, t.To[machine]}
		steps = append(steps, action.On(cmp.Or(machine, anyHost), label+" on "+nameOf(machine), args))
	}
	recipients, parts := slices.Sorted(maps.Keys(t.To)), t.File.Parts()
	for _, machine := range recipients {
		add(receive, machine, expecting, "make room for the snapshot")
	}
	for number := 0; number < parts && len(recipients) > 0; number++ {
		add(send, t.From, number, fmt.Sprintf("read part %d of %d", number+1, parts))
		for _, machine := range recipients {
			if number < parts-1 {
				add(receive, machine, number, fmt.Sprintf("write part %d of %d", number+1, parts))
			} else {
				add(receive, machine, number, "copy the snapshot to "+t.To[machine])
				steps[len(steps)-1].Effect = runner.Changes
			}
		}
	}
	return steps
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

// do runs the work on the part's machine.
func (p part) do(w *runner.Work, work func() error) (runner.Nothing, error) {
	var err error
	switch {
	case p.Machine != Controller && w.Place == operation.OnController:
		err = operation.ErrNeedsHost
	case p.Machine != Controller:
		err = work()
	case w.Place != operation.OnController:
		err = CheckOnController(w.Run)
	default:
		if err = work(); err != nil {
			err = OnController(err)
		}
	}
	return runner.Nothing{}, err
}

type sendRequest struct {
	Keys map[string]recipientKey `from:"all mail"`
}

// send reads a part, and seals it to each recipient. The parts go by mail, where each takes the place of the last.
var send = runner.NewAction(operation.Spec{Name: "transfer.send", Place: operation.OnController}, runner.Accompanies,
	func(w *runner.Work, r *sendRequest, p part) (runner.Nothing, error) {
		return p.do(w, func() error {
			for _, key := range r.Keys {
				sealed, err := p.File.SealPart(p.Number, nameOf(key.Machine), key.Public)
				if err != nil {
					return err
				}
				w.Send(key.Machine, parcel{sealed})
			}
			return nil
		})
	})

type receiveRequest struct {
	Parcel *parcel `from:"mail"`
}

var receive = runner.NewAction(
	operation.Spec{Name: "transfer.receive", Place: operation.OnController}, runner.Accompanies,
	func(w *runner.Work, r *receiveRequest, p part) (runner.Nothing, error) {
		arrival := etcdsnapshot.Arrival{File: p.File, Recipient: nameOf(p.Machine)}
		arrival.Path = p.Path
		return p.do(w, func() error {
			if p.Number == expecting {
				public, err := arrival.Expect()
				w.Send(p.Machine, recipientKey{p.Machine, public})
				return err
			}
			err := arrival.Receive(p.Number, r.Parcel.Sealed)
			if err == nil && p.Number == p.File.Parts()-1 {
				w.Did(w.Label)
			}
			return err
		})
	})
