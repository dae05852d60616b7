package operation_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	. "keelson/internal/fake/operationtest"
)

type greeting struct{ Text string }

type settings struct {
	Count    int  `arg:"greeter_count"`
	HasColor bool `arg:"greeter_color is set"`
}

type writeRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Members   map[string]settings `from:"variables" of:"etcd"`
	Given     struct {
		Word string `arg:"word" default:"hi"`
	} `from:"task"`
}

var write = operation.Define(
	operation.Spec{Name: "greeter.write", Place: operation.OnController, Order: operation.Begins},
	func(run *operation.Run, r *writeRequest) (operation.Reply, error) {
		for host, own := range r.Members {
			if own.HasColor {
				run.Answer("greeter.read", host, operation.Refuse(errors.New("no colours")))
			} else if own.Count > 0 {
				run.Send(host, greeting{strings.Repeat(r.Given.Word, own.Count)})
			}
		}
		return operation.Reply{}, nil
	})

type readRequest struct {
	Greeting greeting `from:"mail"`
}

var read = operation.Define(operation.Spec{Name: "greeter.read", Place: operation.OnController, HandlesLoss: true},
	func(run *operation.Run, r *readRequest) (greeting, error) {
		if run.Loss == "" && run.Place != operation.OnHost {
			return greeting{}, operation.ErrNeedsHost
		}
		return greeting{r.Greeting.Text + run.Loss}, nil
	})

func TestMessagesReachTheirHostsAndLiveForOneRun(t *testing.T) {
	play := NewPlay(t, operation.Inventory{Etcd: []string{"a", "b", "c", "d"}})
	play.Variables["a"], play.Variables["d"] = Object{"greeter_count": "2"}, Object{"greeter_count": 1}
	play.Variables["c"], play.Lost["d"] = Object{"greeter_color": "red"}, true
	play.Run(write, "a", Object{"word": "ho"})
	got := []any{
		play.Run(read, "a", nil)["Text"], play.Run(read, "b", nil)["Text"],
		play.Run(read, "c", nil).Failure(), play.Run(read, "d", nil)["Text"], play.Sessions,
	}
	want := []any{"hoho", nil, "no colours", "hono route to host", map[string]int{"a": 1}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	delete(play.Variables, "a")
	play.Run(write, "a", nil)
	if text := play.Run(read, "a", nil)["Text"]; text != nil {
		t.Errorf("the second run got %v", text)
	}
}

func TestAMistakeNamesTheHostAndTheVariable(t *testing.T) {
	play := NewPlay(t, operation.Inventory{Etcd: []string{"a"}})
	play.Variables["a"] = Object{"greeter_count": "many"}
	want := `a: the variable greeter_count must be a whole number, not "many"`
	if got := play.Run(write, "a", nil).Failure(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestWhatAnOperationDoesNotKnowIsAnError(t *testing.T) {
	for envelope, words := range map[string]string{
		`{"fields": {}}`: "got nothing for its field Greeting",
		`{"fields": {"Greeting": {}, "Other": 1}}`:         "has no field Other",
		`{"fields": {"Greeting": {"Txet": ""}}}`:           "unknown field",
		`{"fields": {"Greeting": {}}, "given": {"go": 1}}`: "unknown argument go",
	} {
		var output bytes.Buffer
		program := ansible.Program{
			Private: []*ansible.Module{read.Module}, Stdin: strings.NewReader(envelope), Stdout: &output,
		}
		if program.Main([]string{"keelson", "private.greeter.read", "-"}) == 0 ||
			!strings.Contains(output.String(), words) {
			t.Errorf("%s: got %s", envelope, &output)
		}
	}
}
