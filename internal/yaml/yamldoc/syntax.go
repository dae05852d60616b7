package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"
	"strings"
	"testing/iotest"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"keelson/internal/base/lazy"
)

// SyntaxError says where a text could not be read. It quotes none of the text, which may be secret.
type SyntaxError struct {
	Line, Column int // Column is 0 if the fault is known only to lie at or before Line
	Problem      string
}

func (e *SyntaxError) Error() string {
	if e.Column == 0 {
		return fmt.Sprintf("at or before line %d: %s", e.Line, e.Problem)
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

func (s Source) errorAt(offset int, problem string) *SyntaxError {
	line, column := s.Position(offset)
	return &SyntaxError{line, column, problem}
}

var tooDeep = fmt.Sprintf("values are nested past the limit of %d levels", MaxDepth)

var tooManyAliases = fmt.Sprintf("aliases expand past the limit of %d MiB", MaxExpansion>>20)

// IsLimit reports whether a text was refused for passing one of the limits on what is read.
func IsLimit(err error) bool {
	syntax, ok := errors.AsType[*SyntaxError](err)
	return errors.Is(err, ErrTooLarge) || ok && (syntax.Problem == tooDeep || syntax.Problem == tooManyAliases)
}

const unknownAnchor = "this alias names no earlier anchor of its document; quote a string that starts with *"

// maxSearched is the most text in which a fault's exact place is sought, at some twenty parses.
const maxSearched = 512 << 10

var libraryMessage = lazy.Regexp(`^yaml: (?:line (\d+): )?`)

// explainRefusal says why yaml.v3 refused the masked src, and where. The library's own message has
// no column, and its line is often that of the enclosing block. So the place is found by trial: it is
// the end of the shortest beginning of the text that is refused with the same message.
func explainRefusal(src Source, hidden masks) error {
	masked := Source(hidden.apply(string(src)))
	message, read := refusal(string(masked))
	prefix := libraryMessage().FindStringSubmatch(message)
	if prefix == nil {
		return errors.New("the text cannot be read as YAML")
	}
	problem := message[len(prefix[0]):]
	if strings.HasPrefix(problem, "exceeded max depth") {
		return src.errorAt(hidden.sourceOffset(read), tooDeep)
	}
	if read > maxSearched {
		line, _ := src.Position(hidden.sourceOffset(read - 1))
		return &SyntaxError{Line: line, Problem: problem}
	}

	offset := hidden.sourceOffset(firstRefused(masked[:read], message))
	for offset > 0 && !utf8.RuneStart(src.At(offset)) {
		offset--
	}
	failure := src.errorAt(offset, problem)
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		return src.errorAt(max(strings.LastIndexByte(string(src[:offset]), '*'), 0), unknownAnchor)
	case src.At(offset) == '\t':
		failure.Problem = "a tab cannot indent YAML; use spaces"
	case strings.Contains(problem, "unexpected end of stream"):
		failure.Problem = fmt.Sprintf("the quoted scalar that starts at line %d, column %d is not closed",
			failure.Line, failure.Column)
	case strings.HasPrefix(problem, "did not find expected ','"):
		opening, _ := strconv.Atoi(prefix[1])
		failure.Problem += fmt.Sprintf(" (in the brackets that open on line %d)", opening)
	}
	failure.Problem += pastingFault(src, failure.Line)
	return failure
}

var (
	spaceAfterIndicator = lazy.Regexp(`(?m)^[^#\n]*?[:-](\x{a0})`)
	codeFence           = lazy.Regexp("(?m)^```")
)

// pastingFault names what a web page or a chat leaves in a text. A no-break space looks like any other, and after a
// key it makes a scalar that fails only at a later line.
func pastingFault(src Source, failedLine int) string {
	if found := codeFence().FindStringIndex(string(src)); found != nil {
		line, _ := src.Position(found[0])
		return fmt.Sprintf("; remove the Markdown code fence at line %d", line)
	}
	at, earliest := strings.Index(string(src), "\u00a0"), failedLine-2
	if found := spaceAfterIndicator().FindStringSubmatchIndex(string(src)); found != nil {
		at, earliest = found[2], 0
	}
	if line, column := src.Position(max(at, 0)); at >= 0 && earliest <= line && line <= failedLine+1 {
		return fmt.Sprintf("; the no-break space at line %d, column %d may be the cause", line, column)
	}
	return ""
}

// firstRefused returns the offset of the byte at which text comes to be refused with the message.
func firstRefused(text Source, message string) int {
	// Any cut inside brackets lacks a comma or a value. Supplying that tells the cut from a real fault.
	var ending string
	if strings.Contains(message, "did not find expected ','") {
		ending = "\n,,"
	} else if strings.Contains(message, "did not find expected node content") {
		ending = "\nx"
	}
	refused := func(end int) bool {
		again, _ := refusal(string(text[:end]) + ending)
		return again == message
	}
	if !refused(len(text)) { // the fault is that the text ends
		return len(text)
	}
	// The line is sought first, since a cut in mid-line may bring a fault of its own, such as an open quote.
	end := text.LineEnd(sort.Search(len(text), func(i int) bool { return refused(text.LineEnd(i)) }))
	start := text.LineStart(end)
	return max(start+sort.Search(end-start, func(i int) bool { return refused(start + i) })-1, 0)
}

// refusal returns yaml.v3's message for text, if any, and how many bytes it had read by then.
func refusal(text string) (message string, read int) {
	rest := strings.NewReader(text)
	// The line break is there because the library's message names another line for a fault on the first.
	decoder := yaml.NewDecoder(io.MultiReader(strings.NewReader("\n"), iotest.OneByteReader(rest)))
	for {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return "", len(text)
		} else if err != nil {
			return err.Error(), len(text) - rest.Len()
		}
	}
}
