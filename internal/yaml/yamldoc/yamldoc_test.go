package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReading(t *testing.T) {
	for text, want := range map[string]string{
		"[yes, Off, y, ~, '', 0644, 0x1F, 1_000, 1:30, -0]":  `[true,false,"y",null,"",420,31,1000,90,0]`,
		"[1.10, 1e3, 1.0e+20, .inf, 2024-01-01, 09, 1.2.3]":  `[1.1,"1e3",1.0e+20,".inf","2024-01-01","09","1.2.3"]`,
		`[1e3, 123456789012345678901234567890, "\/"]`:        `[1000.0,123456789012345678901234567890,"/"]`,
		"[!!str 1, !!int '2', !!float 3, !vault x]":          `["1",2,3.0,"x"]`,
		"{z: 1, 80: 2, on: 3, z: 4, [k]: 5}":                 `{"z":4,"80":2,"on":3,"[k]":5}`,
		"{{{{ x }}}}":                                        `{"{{{ x }}}":null}`,
		"[&a {k: 1}, &b {k: 2, j: 2}, {j: 3, <<: [*a, *b]}]": `[{"k":1},{"k":2,"j":2},{"k":1,"j":3}]`,
		`['\/', "\\/", "\/", a\/]`:                           `["\\/","\\/","/","a\\/"]`,
		"%FOO x\n--- [a ? b, c?, ? k]":                       `["a ? b","c?",{"k":null}]`,
		"a: >\r\n\r\n  \tx\r\n  y\r\n  z\r\n":                `{"a":"\n\tx\ny z\n"}`,
		"a: |\n  \tx |\n  \ty\n":                             `{"a":"\tx |\n\ty\n"}`,
		"{a: b:, 'c:', d:}":                                  `{"a":"b:","c:":null,"d":null}`,
		"%YAML 1.2\n# c\n--- |\n %YAML 1.2\n":                `"%YAML 1.2\n"`,
	} {
		file, err := Parse(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if diff := cmp.Diff(want, string(file.Documents[0].AppendJSON(nil))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestReadsAs(t *testing.T) {
	const text = "a: &x {k: [1, 2]}\nb: {<<: *x, t: !t v}\n---\n- - z\n"
	file, _ := Parse(text)
	for _, c := range [][2]string{
		{"", ""}, {"2]", "3]"}, {"2]", "'2']"}, {"2]", "2, 3]"}, {", 2]", "]"}, {"k:", "j:"}, {"x", "w"},
		{"<<", "'<<'"}, {"!t ", ""}, {"- z", "- [z]"}, {"z\n", "z\n---\n"}, {"---\n- - z\n", ""},
	} {
		same, err := file.ReadsAs(strings.ReplaceAll(text, c[0], c[1]), file.Documents)
		if err != nil || same != (c[0] == c[1]) {
			t.Errorf("with %q for %q: %v, %v", c[1], c[0], same, err)
		}
	}
}

func TestGuess(t *testing.T) {
	for text, want := range map[string]Kind{
		"5": Int, "-5": Int, "1.5": Float, "yes": Bool, "null": Null, "2024-01-01": Timestamp,
		"2024-2-29t1:02:03.4 -5": Timestamp, "a: ''": Map,
		"a: 1": Map, "[1]": List, "# c\na: 1\n": Map, "123456789012345678901234567890": Int,
	} {
		if got := Guess(text).Kind; got != want {
			t.Errorf("Guess(%q) is %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{
		"", " ", "!pw", "!pw x", "*x", "&a b", "a #b", "#b", "0123", "1.10", "1:30", "+1", "1_0", " a", "a\nb", "5\n",
		"{{ x }}", "[a?b]", "[", "'a' b", "---", "-", "?", "|", "a: b #c", "%x", "a: b: c", "a\n---\nb",
		"fd00:10::", "{foo}", "? x", "#cloud-config\npackages: [a]\n", "user: &pw", "user: !pw",
		"1234-56-78", "2023-02-29", "0000-01-01", "2024-01-01 25:00:00",
	} {
		if got := Guess(text); got.Kind != String || got.Text != text {
			t.Errorf("Guess(%q) is %s %q, want the same string", text, got.Kind, got.Text)
		}
	}
}

func TestAlwaysString(t *testing.T) {
	for text := range strings.FieldsSeq("yes y N 1:30 = << 1e3 0o17 09 1_0 .5 -.5 +.inf 0x1F 2024-1-1 1234-56-78 ~") {
		if AlwaysString(text) {
			t.Errorf("%q needs quotes for some reader", text)
		}
	}
	for text := range strings.FieldsSeq("10.0.0.1 1.2.3 100m --flag=x .hidden yesterday 1:99") {
		if !AlwaysString(text) {
			t.Errorf("%q needs no quotes", text)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb, tower := "a0: &a0 [x]\n", "a0: &a0 x\n"
	for i := 1; i < 300; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		tower += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for _, c := range [][2]string{
		{"a:\n  b: 1\n c: 2\n", "line 3, column 2: did not find expected key"},
		{"\ufeffé: b: c\r\n", "line 1, column 5: mapping values are not allowed"},
		{"a: 1\nb: 'x\n", "quoted scalar that starts at line 2, column 4"},
		{"a:\u00a01\nb: 2\n", "no-break space at line 1, column 3"},
		{"a:\n\tb: 1\n", "line 2, column 1: a tab cannot indent"},
		{"a: 1\nb: [\n", "line 3, column 1: did not find expected node content"},
		{"a: [1,\n", "line 2, column 1: did not find expected node content"},
		{"a: [1,\n  2\n", "line 3, column 1: did not find expected ',' or ']' (in the brackets that open on line 1)"},
		{"a: [1, 2,\n  3, , 4]\n", "line 2, column 6: did not find expected node content"},
		{"a: 'x\nb: 1\n", "quoted scalar that starts at line 1, column 4"},
		{"a: [1,\n  2,\n  '3' 4,\n  5]\n", "line 3, column 7: did not find expected ',' or ']' (in the brackets"},
		{"u: [a?b, \"\\/\"]\nb: c: d\n", "line 2, column 5: mapping values"},
		{"a:\n  b: |\n\tx\n", "line 3, column 1: a tab cannot indent"},
		{strings.Repeat("- 1234567\n", 60000) + "b: c", "at or before line 60001: did not find expected"},
		{"a: 1\nb: *x\n", "line 2, column 4: this alias names no earlier anchor"},
		{"a: &x 1\n---\nb: *x\n", "line 3, column 4: this alias names no earlier anchor"},
		{"a: 1\nb: \x01\n", "line 2, column 4: control characters"},
		{"a: 1\nb: caf\xe9\n", "line 2, column 7: this byte is not UTF-8"},
		{"\xff\xfea\x00", "UTF-16"},
		{"a\x00:\x00", "UTF-16"},
		{"&a [*a]", "expands without end"},
		{bomb, "aliases expand past the limit"},
		{tower, "past the limit of 200 levels"},
		{strings.Repeat("- ", 300), "past the limit of 200 levels"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "past the limit of 200 levels"},
		{strings.Repeat("[", 100000), "past the limit of 200 levels"},
		{strings.Repeat("#", MaxSize+1), "limit of 32 MiB"},
	} {
		if _, err := Parse(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.30q gave %v, want %q", c[0], err, c[1])
		}
	}
}
