package yamldoc

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"keelson/internal/base/lazy"
)

// yaml.v3 refuses or misreads a few things that YAML allows and Ansible reads. It is given a copy
// of the text in which those are masked, and the masks are taken off the scalars that it returns.
// A mask is a pair of Unicode noncharacters, so where it lands in an ordinary scalar, it does no harm.
const (
	maskLead      = "\ufdd0"
	slashMask     = maskLead + "\ufdd1" // for the escape \/
	questionMask  = maskLead + "\ufdd2" // for a ? inside a word, as in [http://h/x?a=1]
	surrogateMask = maskLead + "\ufdd3" // for each backslash of "\ud83d\ude00"
	tabMask       = maskLead + "\ufdd4" // a line of its own, to show the indentation of a block that opens with a tab
	emptyMask     = maskLead + "\ufdd5" // the value in [!!str, b], whose comma would join the tag
	keyEndMask    = maskLead + "\ufdd6" // before the colon of {a:[1]}, which gets a space
)

// emptyString is how an empty item is written in brackets.
const emptyString = "!!str,"

// mask stands in for the text from start to end.
type mask struct {
	start, end int
	text       string
}

// masks are in the order of the text, and do not overlap.
type masks []mask

func (m masks) with(more masks) masks {
	all := slices.Concat(m, more)
	slices.SortStableFunc(all, func(a, b mask) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	return all
}

func (m masks) apply(text string) string {
	if len(m) == 0 {
		return text
	}
	var masked strings.Builder
	at := 0
	for _, one := range m {
		masked.WriteString(text[at:one.start])
		masked.WriteString(one.text)
		at = one.end
	}
	masked.WriteString(text[at:])
	return masked.String()
}

// sourceOffset turns an offset in the masked copy into one in the text.
func (m masks) sourceOffset(offset int) int {
	for _, one := range m {
		if offset < one.start+len(one.text) {
			return min(offset, one.start)
		}
		offset -= len(one.text) - (one.end - one.start)
	}
	return offset
}

// toDocumentStart matches from the end of a directive to the "---" that must follow it.
const toDocumentStart = `(?:[ \t]+#[^\r\n]*|\s|[\r\n][#%][^\r\n]*)*[\r\n]---`

var version12 = lazy.Regexp(`%YAML[ \t]+1\.(2)` + toDocumentStart)

// commonMasks are cheap, and are tried on every text. They hide the byte order mark, %YAML 1.2, !!str, and \/.
func commonMasks(text string) (found masks) {
	if strings.HasPrefix(text, BOM) {
		found = masks{{0, len(BOM), ""}}
	}
	if strings.Contains(text, "%YAML") {
		for _, match := range version12().FindAllStringSubmatchIndex(text, -1) {
			if Source(text).StartsLine(match[0]) { // or else a scalar only mentions the directive
				found = append(found, mask{match[2], match[3], "1"})
			}
		}
	}
	if strings.Contains(text, emptyString) && !strings.Contains(text, maskLead) {
		for _, match := range regexp.MustCompile(emptyString).FindAllStringIndex(text, -1) {
			found = append(found, mask{match[1] - 1, match[1] - 1, " " + emptyMask})
		}
		found = found.with(nil)
	}
	if !strings.Contains(text, `\/`) || strings.Contains(text, slashMask) {
		return found
	}
	for i := 0; i < len(text)-1; i++ {
		if text[i] != '\\' {
			continue
		}
		if i++; text[i] == '/' {
			found = append(found, mask{i - 1, i + 1, slashMask})
		}
	}
	return found.with(nil)
}

var (
	surrogatePair    = lazy.Regexp(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	tabOpensBlock    = lazy.Regexp(`[|>][-+]?(?:[ \t]+#[^\r\n]*|[ \t]*)(?:\r\n?|\n)(?: *(?:\r\n?|\n))*( +)\t`)
	colonOpensValue  = lazy.Regexp(`[\w.-]:[\[{]`)
	unknownDirective = lazy.Regexp(`%(\w+)[^\r\n]*` + toDocumentStart)
)

// rareMasks are tried only on a text that yaml.v3 has refused.
func rareMasks(text string) (found masks) {
	if strings.Contains(text, maskLead) {
		return nil
	}
	src := Source(text)
	for i := range len(text) {
		if text[i] == '?' && continuesScalar(src, i) {
			found = append(found, mask{i, i + 1, questionMask})
		}
	}
	for _, match := range surrogatePair().FindAllStringIndex(text, -1) {
		if first, second := match[0], match[0]+len(`\ud83d`); second < match[1] {
			found = append(found, mask{first, first + 1, surrogateMask}, mask{second, second + 1, surrogateMask})
		}
	}
	for _, match := range colonOpensValue().FindAllStringIndex(text, -1) {
		found = append(found, mask{match[0] + 1, match[0] + 2, keyEndMask + ": "})
	}
	for _, match := range tabOpensBlock().FindAllStringSubmatchIndex(text, -1) {
		found = append(found, mask{match[3], match[3], tabMask + "\n" + text[match[2]:match[3]]})
	}
	for _, match := range unknownDirective().FindAllStringSubmatchIndex(text, -1) {
		if name := text[match[2]:match[3]]; name != "YAML" && name != "TAG" && src.StartsLine(match[0]) {
			found = append(found, mask{match[0], match[2], "#"})
		}
	}
	return found
}

// continuesScalar reports whether the ? at offset i follows text, and so cannot be the one that opens a key.
func continuesScalar(src Source, i int) bool {
	before, indicators := src.BackOverSpaces(i), "[{,"
	if before < i {
		indicators += "-?:"
	}
	return !src.StartsLine(before) && !strings.Contains(indicators, string(src[before-1:before]))
}

var maskedPair = lazy.Regexp(surrogateMask + `u(....)` + surrogateMask + `u(....)`)

// unmask restores the text of a scalar. It fails where a mask has changed how lines were folded.
func unmask(text string, style Style) (_ string, ok bool) {
	slash := `\/`
	if style == DoubleQuoted {
		slash = "/"
		text = maskedPair().ReplaceAllStringFunc(text, func(pair string) string {
			digits := maskedPair().FindStringSubmatch(pair)
			high, _ := strconv.ParseUint(digits[1], 16, 16)
			low, _ := strconv.ParseUint(digits[2], 16, 16)
			return string(utf16.DecodeRune(rune(high), rune(low)))
		})
	}
	if at := strings.LastIndex(text, tabMask); at >= 0 && style != Literal {
		if style != Folded || strings.Trim(text[:at], "\n") != "" {
			return "", false
		}
	}
	originals := strings.NewReplacer(slashMask, slash, questionMask, "?", surrogateMask, `\`, tabMask+"\n", "",
		" "+emptyMask, "", emptyMask, "", keyEndMask+": ", ":", keyEndMask, "")
	return originals.Replace(text), true
}
