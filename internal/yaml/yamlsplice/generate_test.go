package yamlsplice_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// model is plain data, with pointers for aliases and merges.
type model struct {
	scalar        any
	isMap, isList bool
	keys          []string
	items         []*model
	alias, merge  *model
	anchor        string
}

func (m *model) data() any {
	switch {
	case m.alias != nil:
		return m.alias.data()
	case m.isList:
		list := []any{}
		for _, item := range m.items {
			list = append(list, item.data())
		}
		return list
	case m.isMap:
		pairs := map[string]any{}
		if m.merge != nil {
			pairs = m.merge.data().(map[string]any)
		}
		for i, key := range m.keys {
			pairs[key] = m.items[i].data()
		}
		return pairs
	}
	return m.scalar
}

func (m *model) any(test func(*model) bool) bool {
	for _, item := range m.items {
		if item.any(test) {
			return true
		}
	}
	return test(m)
}

var awkwardStrings = []string{
	"", " ", "word", "two words", "yes", "n", "1:30", "0123", "1.10", "1e3", "=", "<<", "~", "2024-01-01",
	"a #b", "a: b", "- x", "-", "*x", "!pw", "&a", "it's", `say "hi"`, `back\slash`, `a\/b`, "é日本😀", "a,b", "[x]",
	"{{ x }}", "x:", "? x", "---", "%x", "\ttab", "trailing ", "one\ntwo", "one\ntwo\n", "one\n\n\n", "\nlate\n",
	"  indented\nless\n", "a\n  \nb",
	"# not a comment\n", "\n", "cr\r\nlf", "nel\u0085", "ls\u2028", "bell\a", "http://h:80/p?q#f",
}

// generator makes random data, and writes it in a random mix of styles.
type generator struct {
	*rand.Rand
	serial  int
	anchors []*model
	step    int
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) name(prefix string) string {
	g.serial++
	return prefix + strconv.Itoa(g.serial)
}

func (g *generator) key() string {
	return g.name([]string{"k", "k", "k", "a b", "é.x/", "x: ", "1"}[g.IntN(7)])
}

func (g *generator) value(depth int) *model {
	m := &model{}
	switch kind := g.IntN(10); {
	case kind < 5 && depth > 0:
		m.isMap, m.isList = kind < 3, kind >= 3
		for range g.IntN(4) {
			m.keys, m.items = append(m.keys, g.key()), append(m.items, g.value(depth-1))
		}
	case kind%5 == 0:
		m.scalar = []any{nil, true, false, 0, -7, 1.5}[g.IntN(6)]
	case kind%5 == 1:
		m.scalar = g.name("s")
	default:
		m.scalar = awkwardStrings[g.IntN(len(awkwardStrings))]
	}
	return m
}

func (g *generator) comment() string {
	if g.chance(25) {
		return g.name("  # note ")
	}
	return ""
}

// decorate may turn m into an alias, or give it an anchor. Call done after writing it.
func (g *generator) decorate(m *model) (anchor string, done func()) {
	if len(g.anchors) > 0 && g.chance(8) {
		*m = model{alias: g.anchors[g.IntN(len(g.anchors))]}
	} else if g.chance(10) {
		m.anchor = g.name("a")
		return " &" + m.anchor, func() { g.anchors = append(g.anchors, m) }
	}
	return "", func() {}
}

func (g *generator) inline(value any) string {
	text, isString := value.(string)
	switch {
	case value == nil:
		return []string{"null", "~"}[g.IntN(2)]
	case !isString:
		return fmt.Sprint(value)
	case text != "" && strings.Trim(text, "ks0123456789") == "" && text[0] > '9' && g.chance(70):
		return text
	case strconv.CanBackquote(text) && !strings.ContainsAny(text, "\u0085\u2028") && g.chance(50):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

func (g *generator) flow(m *model, column int) string {
	if m.alias != nil {
		return "*" + m.alias.anchor
	}
	if !m.isMap && !m.isList {
		return g.inline(m.scalar)
	}
	text, closing, multiline := "[", "]", g.chance(30)
	if m.isMap {
		text, closing = "{", "}"
	}
	newline := "\n" + strings.Repeat(" ", column+2)
	for i, item := range m.items {
		if multiline {
			text += g.comment() + newline
		} else if i > 0 {
			text += " "
		}
		if m.isMap {
			text += g.inline(m.keys[i]) + ": "
		}
		anchor, done := g.decorate(item)
		text += strings.TrimLeft(anchor+" ", " ") + g.flow(item, column+2)
		done()
		if i < len(m.items)-1 || g.chance(20) {
			text += ","
		}
	}
	if multiline && g.chance(70) {
		text += g.comment() + newline
	}
	return text + closing
}

// entries writes a block collection, one text for each entry.
func (g *generator) entries(m *model, column int) (texts []string) {
	indent := strings.Repeat(" ", column)
	for i, item := range m.items {
		text := indent + "-"
		if m.isMap {
			text = indent + g.inline(m.keys[i]) + ":"
			if g.chance(3) {
				text = indent + "? " + g.inline(m.keys[i]) + "\n" + indent + ":"
			}
		}
		texts = append(texts, text+g.block(item, column, m.isList))
	}
	return texts
}

// between returns what may part two entries. After a block scalar that must not be part of it.
func (g *generator) between(previous string, column int) string {
	switch {
	case strings.Contains(previous, "|+"), g.chance(60):
		return ""
	case g.chance(40):
		return "\n"
	case strings.ContainsAny(previous, "|>"):
		return strings.Repeat(" ", column) + g.name("# about ") + "\n"
	}
	return strings.Repeat(" ", g.IntN(column+6)) + g.name("# stray ") + "\n"
}

// block writes what follows an indicator, up to the end of its last line.
func (g *generator) block(m *model, column int, inList bool) string {
	anchor, done := g.decorate(m)
	defer done()
	text, _ := m.scalar.(string)
	switch {
	case len(m.items) > 0 && g.chance(75):
		return g.nested(m, anchor, column, inList)
	case m.alias == nil && !m.isMap && !m.isList && m.scalar == nil && g.chance(50):
		return anchor + g.comment() + "\n"
	case strings.HasPrefix(text, "one") || strings.HasPrefix(text, "#") || text == "word" && g.chance(50):
		body := strings.TrimRight(text, "\n")
		header := []string{"|-", "|", "|+"}[min(len(text)-len(body), 2)]
		if text == "word" {
			header = ">-"
		}
		indent := "\n" + strings.Repeat(" ", column+g.step)
		return anchor + " " + header + g.comment() + indent + strings.ReplaceAll(body, "\n", indent) + "\n" +
			strings.Repeat("\n", max(len(text)-len(body)-1, 0))
	case text == "two words":
		return anchor + " two\n" + strings.Repeat(" ", column+g.step) + "words" + g.comment() + "\n"
	case g.chance(5):
		return anchor + g.comment() + "\n" + strings.Repeat(" ", column+g.step) + g.flow(m, column+g.step) + "\n"
	}
	return anchor + " " + g.flow(m, column) + g.comment() + "\n"
}

func (g *generator) nested(m *model, anchor string, column int, inList bool) string {
	inner := column + g.step
	if m.isList && !inList && g.chance(50) {
		inner = column
	}
	text := ""
	if len(g.anchors) > 0 && m.isMap && g.chance(30) {
		if source := g.anchors[g.IntN(len(g.anchors))]; source.isMap {
			m.merge, text = source, strings.Repeat(" ", inner)+"<<: *"+source.anchor+"\n"
		}
	}
	for _, entry := range g.entries(m, inner) {
		if text != "" {
			text += g.between(text, inner)
		}
		text += entry
	}
	if inList && anchor == "" && g.chance(80) {
		return text[column+1:]
	}
	return anchor + g.comment() + "\n" + g.between("", inner) + text
}
