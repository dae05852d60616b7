package yamlpath

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func index(i int) Step { return Step{Kind: Index, Index: i} }

func TestParse(t *testing.T) {
	a, b := Step{Key: "a"}, Step{Key: "b"}
	for _, c := range []struct {
		text, separator string
		want            Path
	}{
		{"", ".", nil},
		{"a.b[0].a", ".", Path{a, b, index(0), a}},
		{"a.[0].b", ".", Path{a, index(0), b}},
		{"[1][-1]", ".", Path{index(1), index(-1)}},
		{"a#b.c", "#", Path{a, {Key: "b.c"}}},
		{"a-b[-1]", "-", Path{a, b, index(-1)}},
		{"a/b", "/", Path{a, b}},
		{"a::b", "::", Path{a, b}},
		{"é x.$y=*", ".", Path{{Key: "é x"}, {Key: "$y=*"}}},
		{`a["x.y/\"z]"]['q"'][""]`, ".", Path{a, {Key: `x.y/"z]`}, {Key: `q"`}, {}}},
		{"a[b=x.y=z].b", ".", Path{a, {Kind: Match, Field: Path{b}, Value: "x.y=z"}, b}},
		{`[a.b = "x]"]`, ".", Path{{Kind: Match, Field: Path{a, b}, Value: "x]", Quoted: true}}},
		{`["a.b"=1]`, ".", Path{{Kind: Match, Field: Path{{Key: "a.b"}}, Value: "1"}}},
	} {
		got, err := Parse(c.text, c.separator)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("Parse(%q): %v (-want +got):\n%s", c.text, err, diff)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"a..b": "a key is missing", ".a": "a key is missing", "a.": "ends with the separator",
		"a[": "brackets hold", "a[x]": "brackets hold", "a[]": "brackets hold", "a[0": "not closed",
		"a]": "expected", "a[0]b": "expected", `a["x]`: "quote is not closed", "a[=x]": "field name",
		"a[b=]": "followed by a value", "a[b==c]": "followed by a value", "a[99999999999999999999]": "brackets hold",
	} {
		if _, err := Parse(text, "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", text, err, want)
		}
	}
}

// FuzzParse checks that any path is refused, or else spelled in messages as one that leads to the same place.
func FuzzParse(f *testing.F) {
	f.Add(`a.b[0]["x.y"].[-1][name=etcd]['k'="v"]`, ".")
	f.Add("a#b.c[d#e=f]", "#")
	f.Add("a[b.[=c]", ".")
	f.Add(`a[ "b.c=d]`, ".")
	f.Fuzz(func(t *testing.T, text, separator string) {
		path, err := Parse(text, separator)
		if err != nil {
			return
		}
		for _, step := range path {
			if len(step.Field) > 1 && separator != "." { // dots cannot spell every such field
				return
			}
		}
		again, err := Parse(path.String(), ".")
		if diff := cmp.Diff(path, again); err != nil || diff != "" {
			t.Errorf("%q is spelled %q: %v\n%s", text, path, err, diff)
		}
	})
}
