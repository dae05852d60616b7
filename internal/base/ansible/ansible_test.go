package ansible

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type sample struct {
	Name   string            `arg:"name" aliases:"title" json:"name,omitempty" doc:"A C(name)."`
	Where  Path              `arg:"where" json:"where,omitempty"`
	On     bool              `arg:"on" excludes:"count" json:"on,omitempty"`
	Count  *int              `arg:"count" json:"count,omitempty"`
	State  string            `arg:"state" default:"present" choices:"present,absent" json:"-"`
	Items  []string          `arg:"items" json:"items,omitempty"`
	Labels map[string]string `arg:"labels" json:"labels,omitempty"`
	Raw    json.RawMessage   `arg:"raw" json:"raw,omitempty"`
	Token  string            `arg:"api_token,secret" json:"token,omitempty"`
	Rules  []struct {
		Port int `arg:"port,required" json:"port"`
	} `arg:"rules" json:"rules,omitempty"`
}

// echo returns its arguments, as they were understood.
var echo = Define(Spec{Name: "echo"}, func(task *Task, a *sample) (*sample, error) {
	task.AddDiff("f", "", a.Name)
	switch {
	case task.Check:
		a.Name = "checked"
	case a.Name == "panic":
		panic("lost " + a.Token)
	case a.Name == "fail":
		task.Warnf("saw %s", a.Token)
		return a, errors.New("bad " + a.Token)
	}
	return a, nil
})

func call(input io.Reader, argv ...string) (string, int) {
	var out strings.Builder
	status := Program{Version: "1", Modules: []*Module{echo}, Stdin: input, Stdout: &out}.Main(argv)
	return strings.TrimSpace(out.String()), status
}

func send(arguments string) (string, int) {
	return call(strings.NewReader(arguments), "keelson", "echo", "-")
}

func TestArgumentsAreCoercedAsAnsibleDoes(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("SUB", "etc")
	for given, want := range map[string]string{
		`{"name": 5}`:                                            `"name":"5"`,
		`{"title": true}`:                                        `"name":"True"`,
		`{"on": "Yes"}`:                                          `"on":true`,
		`{"on": 1, "count": null}`:                               `"on":true`,
		`{"on": false, "count": " 5"}`:                           `"count":5`,
		`{"on": "no", "count": 5}`:                               `"count":5`,
		`{"count": 5.0}`:                                         `"count":5`,
		`{"items": "a,b"}`:                                       `"items":["a","b"]`,
		`{"items": [1, "x"]}`:                                    `"items":["1","x"]`,
		`{"labels": "a=1, b=2"}`:                                 `"labels":{"a":"1","b":"2"}`,
		`{"where": "~/$SUB/$UNSET_NAME"}`:                        `"where":"/home/me/etc/$UNSET_NAME"`,
		`{"raw": null}`:                                          `"raw":null`,
		`{"rules": [{"port": "80"}]}`:                            `"rules":[{"port":80}]`,
		"\ufeff{\"name\":\r\n\"é\"}":                             `"name":"é"`,
		`{"_ansible_new": 1, "name": "<a>"}`:                     `"name":"<a>"`,
		`{"_ansible_check_mode": true}`:                          `"name":"checked"`,
		`{"raw": {"z": 123456789012345678901234567890, "a": 1}}`: `"raw":{"z":123456789012345678901234567890,"a":1}`,
	} {
		got, status := send(given)
		if diff := cmp.Diff(`{"changed":false,`+want+`}`, got); diff != "" || status != 0 {
			t.Errorf("%s: status %d (-want +got):\n%s", given, status, diff)
		}
	}
}

func TestBadInputFailsWithItsCause(t *testing.T) {
	for given, want := range map[string]string{
		`{"namee": 1}`:                "unknown argument namee; the nearest valid one is name",
		`{"rules": [{"prot": 1}]}`:    "unknown argument rules[0].prot; the nearest valid one is rules[0].port",
		`{"rules": [{}]}`:             "the required argument rules[0].port is missing",
		`{"count": "five"}`:           `argument count must be a whole number, not "five"`,
		`{"count": 1.5}`:              "argument count must be a whole number, not 1.5",
		`{"on": "maybe"}`:             `argument on must be a boolean such as true, false, yes or no, not "maybe"`,
		`{"name": ["a"]}`:             "argument name must be a string, not a list",
		`{"state": "absnet"}`:         `argument state must be one of present, absent, not "absnet"; the nearest is absent`,
		`{"on": true, "count": 0}`:    "on and count exclude each other: give only one",
		`{"name": "a", "title": "b"}`: "name and title are the same argument: give only one",
		`{"api_token": hunter2}`:      "the arguments are not valid JSON, at byte 15: give one JSON object",
		`[]`:                          "the arguments are not a JSON object: give one, with a key for each argument",
		`null`:                        "the arguments are not a JSON object: give one, with a key for each argument",
		`{"api_token": ["hunter2"]}`:  "argument api_token must be a string, not a list",
		strings.Repeat(" ", MaxInput+1): "the arguments exceed the limit of 128 MiB: " +
			"pass large content as a file on the host",
	} {
		text, status := send(given)
		var got map[string]any
		if err := json.Unmarshal([]byte(text), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(map[string]any{"changed": false, "failed": true, "msg": want}, got); diff != "" || status != 1 {
			t.Errorf("%.40s: status %d (-want +got):\n%s", given, status, diff)
		}
	}
}

func TestASecretIsMaskedEverywhere(t *testing.T) {
	got, _ := send(`{"name": "fail", "api_token": "na\"me<", "items": ["x na\"me<"], "_ansible_diff": true}`)
	want := `{"changed":false,"diff":{"before_header":"f","after_header":"f","before":"","after":"fail"},"failed":true,` +
		`"items":["x ********"],"msg":"bad ********","name":"fail","token":"********","warnings":["saw ********"]}`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	got, status := send(`{"name": "panic", "api_token": "hunter2"}`)
	if status != 1 || !json.Valid([]byte(got)) || !strings.Contains(got, "echo has a bug") ||
		strings.Contains(got, "hunter2") {
		t.Errorf("a panic gave status %d and %s", status, got)
	}
}

func TestTheCommandLine(t *testing.T) {
	for line, want := range map[string]string{
		"keelson echo --title a --on --items a --items b,c": `"items":["a","b","c"],"name":"a","on":true`,
		"keelson echo --check":                              `"name":"checked"`,
		`keelson echo --rules [{"port":1},{"port":2}]`:      `"rules":[{"port":1},{"port":2}]`,
		"/tmp/AnsiballZ_echo --name a":                      `"name":"a"`,
		"/tmp/AnsiballZ_ansible.legacy.echo --name a":       `"name":"a"`,
		"keelson echo --cuont 1":                            "unknown flag --cuont; the nearest valid one is --count",
		"keelson echo --api-token x":                        "api_token is a secret",
		"keelson ecko":                                      "unknown module ecko; the nearest is echo",
		"keelson echo /no/such/file":                        "cannot read the arguments",
		"keelson echo --help":                               "A name.",
		"keelson --help":                                    "keelson MODULE ARGS_FILE",
		"keelson --version":                                 "keelson 1",
	} {
		if got, _ := call(nil, strings.Fields(line)...); !strings.Contains(got, want) {
			t.Errorf("%s printed %s, which lacks %s", line, got, want)
		}
	}
}

func TestPythonsInfinityAndNaNAreNumbers(t *testing.T) {
	got, _ := send(`{"name": -Infinity, "raw": [Infinity, NaN, "NaN \" Infinity"]}`)
	want := `"name":"-inf","raw":[` + Infinity + "," + NotANumber + `,"NaN \" Infinity"]`
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBytesThatAreNotUTF8AreRefused(t *testing.T) {
	for name, want := range map[string]int{"caf\xe9": 1, `caf\udce9`: 1, `\ud83d`: 1, `\ud83d\ude00`: 0, `\\udce9`: 0} {
		if got, status := send(`{"name": "` + name + `"}`); status != want || want == 1 && !strings.Contains(got, "UTF-8") {
			t.Errorf("%q gave %s", name, got)
		}
	}
	if got, _ := call(nil, "keelson", "echo", "--name", "caf\xe9"); !strings.Contains(got, "not UTF-8") {
		t.Errorf("a flag gave %s", got)
	}
}

func TestSeveralModulesRunInTurnAndEachFailsAlone(t *testing.T) {
	calls := `{"calls": [{"module": "echo", "args": {"name": "fail", "api_token": "hunter2"}},
		{"module": "echo", "args": {"_ansible_check_mode": true}}, {"module": "echo", "args": {"name": "last"}}]}`
	var out strings.Builder
	program := Program{Private: []*Module{Several([]*Module{echo})}, Stdin: strings.NewReader(calls), Stdout: &out}
	status := program.Main([]string{"keelson", "private.several", "-"})
	type reply struct {
		Name   string
		Failed bool
	}
	var got struct{ Replies []reply }
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || status != 0 {
		t.Fatal(err, out.String())
	}
	diff := cmp.Diff([]reply{{"fail", true}, {"checked", false}, {"last", false}}, got.Replies)
	if diff != "" || strings.Contains(out.String(), "hunter2") {
		t.Error(diff, out.String())
	}
}
