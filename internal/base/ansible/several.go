package ansible

import (
	"bytes"
	"encoding/json"
	"slices"
)

type severalArgs struct {
	Calls json.RawMessage `arg:"calls"`
}

type severalResult struct {
	Replies []json.RawMessage `json:"replies"`
}

// Several returns a module that runs some of these in turn, which then share one session. Each fails alone.
func Several(modules []*Module) *Module {
	return Define(Spec{Name: "private.several"}, func(_ *Task, args *severalArgs) (result severalResult, err error) {
		var calls []struct {
			Module string
			Args   object
		}
		err = json.Unmarshal(args.Calls, &calls)
		for _, call := range calls {
			module := modules[slices.IndexFunc(modules, func(m *Module) bool { return m.Name == call.Module })]
			task, reply := &Task{}, &bytes.Buffer{}
			outcome, failure := module.execute(task, call.Args)
			task.report(reply, outcome, failure)
			result.Replies = append(result.Replies, reply.Bytes())
		}
		return result, err
	})
}
