package ansible

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
)

// MaxInput is the most that a module reads as its arguments.
const MaxInput = 128 << 20

func readArguments(input io.Reader) (object, error) {
	text, err := io.ReadAll(io.LimitReader(input, MaxInput+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the arguments: %w", err)
	}
	if len(text) > MaxInput {
		return nil, fmt.Errorf("the arguments exceed the limit of %d MiB: pass large content as a file on the host",
			MaxInput>>20)
	}
	var given object
	err = json.Unmarshal(withJSONNumbers(bytes.TrimPrefix(text, []byte("\ufeff"))), &given)
	// The decoder's own message quotes the input, which may be a secret.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("the arguments are not valid JSON, at byte %d: give one JSON object", syntax.Offset)
	} else if err != nil || given == nil {
		return nil, errors.New("the arguments are not a JSON object: give one, with a key for each argument")
	}
	if !isUTF8(text) {
		return nil, errNotUTF8
	}
	return given, nil
}

// execute runs the module on what Ansible sent, and turns a panic into an error.
func (m *Module) execute(task *Task, given object) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("%s has a bug; please report it with this message: %v\n%s",
				m.Name, cause, debug.Stack())
		}
	}()
	for key, into := range map[string]*bool{"_ansible_check_mode": &task.Check, "_ansible_diff": &task.Diff} {
		if raw := given[key]; raw != nil && !*into {
			if err := task.decode(reflect.ValueOf(into).Elem(), raw, key); err != nil {
				return nil, err
			}
		}
	}
	maps.DeleteFunc(given, func(key string, _ json.RawMessage) bool { return strings.HasPrefix(key, "_ansible_") })
	args := reflect.New(m.args)
	if err := task.decodeOptions(args.Elem(), given, ""); err != nil {
		return nil, err
	}
	return m.run(task, args.Interface())
}

// report prints the one JSON object that ends a task, and returns the exit status.
func (t *Task) report(out io.Writer, result any, failure error) int {
	fields := object{"changed": json.RawMessage("false")}
	if result != nil {
		encoded, err := encode(result)
		if err == nil {
			err = json.Unmarshal(encoded, &fields)
		}
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("cannot encode the result: %w", err))
		}
	}
	if failure != nil {
		fields["failed"], fields["msg"] = json.RawMessage("true"), quote(Explain(failure))
	}
	// Nothing below can fail to encode: it is strings, and JSON that was just parsed.
	if len(t.warnings) > 0 {
		fields["warnings"], _ = encode(t.warnings)
	}
	if len(t.diffs) == 1 {
		fields["diff"], _ = encode(t.diffs[0])
	} else if len(t.diffs) > 1 {
		fields["diff"], _ = encode(t.diffs)
	}
	if err := t.print(out, fields); err != nil || failure != nil {
		return 1
	}
	return 0
}

// print writes fields as one line of JSON, without a copy of the whole in memory.
func (t *Task) print(out io.Writer, fields object) error {
	values := map[string][][]byte{}
	for name, value := range fields {
		values[name] = [][]byte{bytes.TrimSpace(value)}
	}
	maps.Copy(values, t.verbatim)
	line, opening := bufio.NewWriter(out), "{"
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(line, "%s%s:", opening, quote(name))
		for _, piece := range values[name] {
			_, _ = line.Write(t.masked(piece)) // Flush reports the first error
		}
		opening = ","
	}
	fmt.Fprintln(line, "}")
	return line.Flush()
}

// Explain returns an error's text, with the next step when the cause is a lack of privileges.
func Explain(err error) string {
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return err.Error() + ". This task did not run as root: use --become, or set become: true"
	}
	return err.Error()
}

// encode writes one line of JSON, leaving <, > and & readable.
func encode(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
