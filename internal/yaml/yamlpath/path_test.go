package yamlpath

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func index(i int) Step { return Step{Kind: Index, Index: i} }

func quoted(key string) Step { return Step{Key: key, Quoted: true} }

func match(field, value string) Path {
	return Path{{Kind: Match, Field: Path{{Key: field}}, Value: value}}
}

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
		{`a["x.y/\"z]"]['q"'][""]`, ".", Path{a, quoted(`x.y/"z]`), quoted(`q"`), quoted("")}},
		{`a."x.y"[0]`, ".", Path{a, {Key: "x.y", Quoted: true, Literal: Path{{Key: `"x`}, {Key: `y"`}}}, index(0)}},
		{`x\.y.a`, ".", Path{{Key: "x.y", Literal: Path{{Key: `x\`}, {Key: "y"}}}, a}},
		{`x\.[0]`, ".", Path{{Key: "x.", Literal: Path{{Key: `x\`}}}, index(0)}},
		{`"a"b.it's.x\y`, ".", Path{{Key: `"a"b`}, {Key: "it's"}, {Key: `x\y`}}},
		{`"a\b"`, `\`, Path{{Key: `"a`}, {Key: `b"`}}},
		{"a[*].*", ".", Path{a, {Kind: Every}, {Key: "*"}}},
		{"[^=--v=]", ".", Path{{Kind: Prefix, Value: "--v=", Literal: match("^", "--v=")}}},
		{"[a^=x]", ".", Path{{Kind: Prefix, Field: Path{a}, Value: "x", Literal: match("a^", "x")}}},
		{`["a"^=x]`, ".", Path{{Kind: Prefix, Field: Path{a}, Value: "x"}}},
		{"a[b=x.y=z].b", ".", Path{a, {Kind: Match, Field: Path{b}, Value: "x.y=z"}, b}},
		{`[a.b = "x]"]`, ".", Path{{Kind: Match, Field: Path{a, b}, Value: "x]", Quoted: true}}},
		{`["a.b"=1]`, ".", Path{{Kind: Match, Field: Path{{Key: "a.b", Quoted: true}}, Value: "1"}}},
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
		"a[^=]": "followed by a value", `["\xe9"]`: "not UTF-8", strings.Repeat("a.", 100000): "limit of 1000 parts",
		"[" + strings.Repeat("a.", 100000) + "a=1]": "limit of 1000 parts",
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
	f.Add(`a."b.c".'d'.e\.f[*][^=--v=][g."h.i"^="j"]`, ".")
	f.Fuzz(func(t *testing.T, text, separator string) {
		path, err := Parse(text, separator)
		if err != nil || !utf8.ValidString(text) || !utf8.ValidString(separator) {
			return
		}
		for _, step := range path { // not every field of several keys has a spelling with dots
			if len(step.Field) > 1 && slices.ContainsFunc(step.Field, needsQuotesAsField) {
				return
			}
		}
		again, err := Parse(path.String(), ".")
		if diff := cmp.Diff(path, again, cmpopts.IgnoreFields(Step{}, "Quoted", "Literal")); err != nil || diff != "" {
			t.Errorf("%q is spelled %q: %v\n%s", text, path, err, diff)
		}
	})
}
