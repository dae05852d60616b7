package yamldoc

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"keelson/internal/base/lazy"
)

// The implicit types of YAML 1.1, as Ansible's parser has them. Only the digits of
// an integer in base 60 are bounded, since converting it takes quadratic time.
var (
	intPattern = lazy.Regexp(
		`^[-+]?(0b_*[01][01_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9]){0,32})$`)
	floatPattern = lazy.Regexp(`^([-+]?[0-9][0-9_]*\.[0-9_]*([eE][-+][0-9]+)?|\.[0-9][0-9_]*([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	timestampPattern = lazy.Regexp(`^[0-9]{4}-([0-9]{2}-[0-9]{2}|[0-9]{1,2}-[0-9]{1,2}([Tt]|[ \t]+)` +
		`[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\.[0-9]*)?([ \t]*(Z|[-+][0-9]{1,2}(:[0-9]{2})?))?)$`)
)

// What YAML 1.2 or Go's parsers take for a number or a date, once they have
// dropped its underscores.
var otherReadersPattern = lazy.Regexp(`^(?i)([-+]?(0x[0-9a-f]*|0o[-+]?[0-7]*|0b[-+]?[01]*` +
	`|[0-9]*\.?[0-9]*(e[-+]?[0-9]+)?)|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([t ].*)?)$`)

// PlainKind returns the type of text when it is written without quotes.
func PlainKind(text string) Kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON",
		"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return Bool
	}
	if !startsLikeNumber(text) {
		return String
	}
	// Patterns are slow, so addresses, versions and ordinary numbers are settled without them.
	switch whole, fraction, dotted := strings.Cut(text, "."); {
	case strings.Contains(fraction, "."):
		return String
	case !dotted && (isDecimal(text) || intPattern().MatchString(text)):
		return Int
	case dotted && (isDigits(whole) && isDigits(fraction) || floatPattern().MatchString(text)):
		return Float
	case strings.IndexByte(text, '-') == len("2006") && timestampPattern().MatchString(text) && isOnCalendar(text):
		return Timestamp
	}
	return String
}

// isOnCalendar is false for 1234-56-78, which Ansible fails to load unless it is quoted.
func isOnCalendar(timestamp string) bool {
	fields := strings.FieldsFunc(timestamp, isNoDigit)
	when, err := time.Parse("2006 1 2 15 4 5", strings.Join(append(fields, "0", "0", "0")[:6], " "))
	return err == nil && when.Year() > 0
}

// AlwaysString reports whether readers of YAML 1.1 and 1.2 all type the
// unquoted text as a string.
func AlwaysString(text string) bool {
	switch text {
	case "y", "Y", "n", "N", "=", "<<":
		return false
	}
	return PlainKind(text) == String &&
		(!startsLikeNumber(text) || !otherReadersPattern().MatchString(strings.ReplaceAll(text, "_", "")))
}

func startsLikeNumber(text string) bool {
	return '0' <= text[0] && text[0] <= '9' || text[0] == '-' || text[0] == '+' || text[0] == '.'
}

func isDecimal(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return isDigits(digits) && digits[0] != '0'
}

func isDigits(text string) bool { return text != "" && !strings.ContainsFunc(text, isNoDigit) }

func isNoDigit(r rune) bool { return r < '0' || r > '9' }

// Canonical returns the usual spelling of the scalar n: 16 for 0x10, and true for yes.
func (n *Node) Canonical() string {
	switch n.Kind {
	case Null:
		return "null"
	case Bool:
		lower := strings.ToLower(n.Text)
		return strconv.FormatBool(lower == "true" || lower == "yes" || lower == "on")
	case Int:
		return canonicalInt(n.Text)
	case Float:
		return canonicalFloat(n.Text)
	default:
		return n.Text
	}
}

func canonicalInt(text string) string {
	if isDecimal(text) {
		return text
	}
	digits, negative := cutSign(text)
	total, base := new(big.Int), 0
	for part := range strings.SplitSeq(digits, ":") { // 1:30 is in base 60
		value, ok := new(big.Int).SetString(part, base)
		if !ok {
			return text
		}
		total.Mul(total, big.NewInt(60)).Add(total, value)
		base = 10
	}
	if negative {
		total.Neg(total)
	}
	return total.String()
}

func canonicalFloat(text string) string {
	digits, negative := cutSign(strings.ToLower(text))
	if digits == ".nan" {
		return digits
	}
	total := 0.0
	for part := range strings.SplitSeq(strings.Replace(digits, ".inf", "inf", 1), ":") {
		value, _ := strconv.ParseFloat(part, 64) // the only error left is overflow, which gives infinity
		total = total*60 + value
	}
	switch {
	case math.IsInf(total, 0):
		text = ".inf"
	case total != 0 && (total < 1e-4 || total >= 1e16): // where Python turns to exponents
		text = portableFloat(strconv.FormatFloat(total, 'e', -1, 64))
	default:
		text = portableFloat(strconv.FormatFloat(total, 'f', -1, 64))
	}
	if negative {
		return "-" + text
	}
	return text
}

func cutSign(number string) (digits string, negative bool) {
	return strings.ReplaceAll(strings.TrimLeft(number, "+-"), "_", ""), strings.HasPrefix(number, "-")
}

// portableFloat gives a JSON number the dot and the signed exponent that YAML 1.1 demands.
func portableFloat(number string) string {
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(number), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	switch {
	case !hasExponent:
		return mantissa
	case exponent[0] == '-' || exponent[0] == '+':
		return mantissa + "e" + exponent
	}
	return mantissa + "e+" + exponent
}
