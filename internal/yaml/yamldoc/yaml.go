package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"gopkg.in/yaml.v3"
)

// yaml.v3 refuses the directive %YAML 1.2 and the escape \/, so it is given a
// copy with those masked. Two Unicode noncharacters stand for \/, which keeps
// the columns of errors right.
const slashMask = "\ufdd0\ufdd1"

var version12 = regexp.MustCompile(`(%YAML[ \t]+1\.)2((?:[ \t]+#[^\r\n]*|\s|[\r\n][#%][^\r\n]*)*[\r\n]---)`)

const largeText = 256 << 10

// ParseYAML reads a stream of YAML documents.
func ParseYAML(text string) (*File, error) { return parseYAML(text, nil) }

// parseYAML shares nodes with the twins, so given any, its result is good only for comparing with them.
func parseYAML(text string, twins []*Node) (*File, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	body := strings.TrimPrefix(text, BOM)
	l := locator{file: &File{Source: Source(text)}, src: Source(text), at: len(text) - len(body)}
	if strings.Contains(body, "%YAML") {
		body = maskVersions(body)
	}
	if l.masked = strings.Contains(body, `\/`) && !strings.Contains(body, slashMask); l.masked {
		body = strings.NewReplacer(`\\`, `\\`, `\/`, slashMask).Replace(body)
	}
	if len(text) > largeText {
		// Most of what a parse allocates lives until it ends, so collect before it and not during it.
		runtime.GC()
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
	}
	decoder := yaml.NewDecoder(strings.NewReader(body))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(decoder, Source(body), err)
		}
		if err := l.document(document.Content[0], nth(twins, len(l.file.Documents))); err != nil {
			return nil, err
		}
	}
	if len(l.file.Documents) == 0 {
		l.file.Documents = []*Node{blankRoot(len(text))}
	}
	return l.file, nil
}

// maskVersions leaves alone a scalar that only mentions the directive: a real
// one starts its line and is followed by "---".
func maskVersions(text string) string {
	masked := []byte(text)
	for _, match := range version12.FindAllStringSubmatchIndex(text, -1) {
		if Source(text).StartsLine(match[0]) {
			masked[match[3]] = '1'
		}
	}
	return string(masked)
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError reads the place of an error out of the decoder's private state.
// yaml.v3's own message has no column, and its line is often that of the
// enclosing block. The library is frozen at v3.0.1, and tests pin these fields.
func syntaxError(decoder *yaml.Decoder, src Source, err error) error {
	problem := errorPrefix.ReplaceAllString(err.Error(), "")
	outer := reflect.ValueOf(decoder).Elem().FieldByName("parser").Elem()
	state := outer.FieldByName("parser")
	position := func(mark reflect.Value) (line, column int) {
		return int(mark.FieldByName("line").Int()) + 1, int(mark.FieldByName("column").Int()) + 1
	}
	line, column := position(state.FieldByName("problem_mark"))
	switch context := state.FieldByName("context").String(); {
	case strings.HasPrefix(problem, "control characters"):
		return src.errorAt(int(state.FieldByName("problem_offset").Int()), problem)
	case strings.HasPrefix(problem, "unknown anchor"):
		line, column = position(outer.FieldByName("event").FieldByName("start_mark"))
		problem = unknownAnchor
	case strings.HasPrefix(problem, "exceeded max depth"):
		problem = tooDeep
	case src.At(src.offset(line, column)) == '\t':
		problem = "a tab cannot indent YAML; use spaces"
	case context != "":
		startLine, startColumn := position(state.FieldByName("context_mark"))
		problem += fmt.Sprintf(" (%s that starts at line %d, column %d)", context, startLine, startColumn)
	}
	if at := strings.Index(string(src), "\u00a0"); at >= 0 { // it looks like a space, so nobody would find it
		if spaceLine, spaceColumn := src.Position(at); line-2 <= spaceLine && spaceLine <= line {
			problem += fmt.Sprintf("; the no-break space at line %d, column %d may be the cause", spaceLine, spaceColumn)
		}
	}
	return &SyntaxError{line, column, problem}
}

const unknownAnchor = "this alias names no earlier anchor of its document; quote a string that starts with *"

// offset is the inverse of Position where the line is ASCII up to column.
func (s Source) offset(line, column int) int {
	at := 0
	for range line - 1 {
		at = s.NextLine(at)
	}
	return at + column - 1
}

// convert gives n the kind, style and text of a node of yaml.v3.
func convert(n *Node, parsed *yaml.Node, masked bool) {
	*n = Node{Text: parsed.Value, Origin: n}
	if parsed.Style&yaml.TaggedStyle != 0 {
		n.Tag = parsed.Tag
	}
	if parsed.Anchor != "" {
		n.Anchor = &Anchor{parsed.Anchor}
	}
	slash := `\/`
	switch parsed.Style &^ yaml.TaggedStyle {
	case yaml.SingleQuotedStyle:
		n.Style = SingleQuoted
	case yaml.DoubleQuotedStyle:
		n.Style, slash = DoubleQuoted, "/"
	case yaml.LiteralStyle:
		n.Style = Literal
	case yaml.FoldedStyle:
		n.Style = Folded
	case yaml.FlowStyle:
		n.Style = Flow
	default:
	}
	if masked {
		n.Text = strings.ReplaceAll(n.Text, slashMask, slash)
	}
	switch parsed.Kind {
	case yaml.MappingNode:
		n.Kind = Map
	case yaml.SequenceNode:
		n.Kind = List
	case yaml.AliasNode:
		n.Kind = Alias
	default:
		n.Kind = scalarKind(n)
	}
}

func scalarKind(n *Node) Kind {
	switch n.Tag {
	case "":
		if n.Style == Plain {
			return PlainKind(n.Text)
		}
	case "!!null", "!!bool", "!!int", "!!timestamp":
		return PlainKind(n.Text)
	case "!!float":
		if kind := PlainKind(n.Text); kind == Float || kind == Int {
			return Float
		}
	}
	return String
}
