package yedit

import (
	"regexp"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/yaml/yamldoc"
)

// secretWords end the names that plainly are a secret's, once those have lost their case and their separators.
var secretWords = []string{
	"password", "passwd", "passphrase", "token", "clientsecret", "secretkey", "secretaccesskey", "apikey", "privatekey",
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", ".", "")

// namesASecret is false for tokenFile, and for existingSecret, which only says where one is.
func namesASecret(name string) bool {
	name = strings.ToLower(name)
	if rest, has := strings.CutSuffix(name, "secret"); has && strings.Trim(rest[max(0, len(rest)-1):], "_-.") == "" {
		return true
	}
	name = withoutSeparators.Replace(name)
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.HasSuffix(name, word) })
}

// mentionsASecret is a quick test for a whole text.
func mentionsASecret(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"pass", "token", "secret", "key"},
		func(word string) bool { return strings.Contains(text, word) })
}

// appendNamedSecrets adds the values under n that a key, a flag or the name of a pair, as in env, calls a secret.
func appendNamedSecrets(secrets []*yamldoc.Node, n *yamldoc.Node) []*yamldoc.Node {
	for i, item := range n.Items {
		if item.IsCollection() {
			secrets = appendNamedSecrets(secrets, item)
		}
		if value := item.Resolved(); n.Kind == yamldoc.Map && i%2 == 1 && canBeSecret(value) {
			key := n.Items[i-1].Name()
			isSecretPair := key == "value" &&
				slices.ContainsFunc(allAt(n, "name"), func(name *yamldoc.Node) bool { return namesASecret(name.Text) })
			if isSecretPair || namesASecret(key) {
				secrets = append(secrets, value)
			}
		} else if n.Kind == yamldoc.List && i > 0 && canBeSecret(value) && !strings.HasPrefix(value.Text, "--") &&
			isBareSecretFlag(n.Items[i-1].Resolved().Text) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

func isBareSecretFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ") && namesASecret(word)
}

// canBeSecret is false for the switch automountServiceAccountToken.
func canBeSecret(n *yamldoc.Node) bool {
	return !n.IsCollection() && n.Kind != yamldoc.Bool && n.Kind != yamldoc.Null && n.Text != ""
}

// Each of these has two groups: what leads up to a possible secret, and that secret.
var (
	passwordInURL = lazy.Regexp(`(://[^/@\s:]*:)([^/\s]+)@`)
	settingInLine = lazy.Regexp(`(?i)(` + secretLikeName + `=|\B-` + secretLikeName + ` +)("[^"]*"|'[^']*'|\S+)`)
)

const secretLikeName = `[\w.-]*(?:password|passwd|passphrase|token|secret|key)`

// inString masks the secret in DB_PASSWORD=abc and in a line with --token abc, and the password of a URL.
func (m *masker) inString(text string) string {
	if name, value, isSetting := strings.Cut(text, "="); isSetting && !strings.ContainsAny(name, " \n") &&
		value != "" && namesASecret(name) {
		return name + "=" + m.maskOf(value)
	}
	if strings.Contains(text, "@") {
		text = m.inMatches(text, passwordInURL(), func(string) bool { return true })
	}
	if strings.ContainsAny(text, "= ") && mentionsASecret(text) {
		text = m.inMatches(text, settingInLine(),
			func(lead string) bool { return namesASecret(strings.TrimRight(lead, "= ")) })
	}
	return text
}

// inMatches masks the second group of each match whose first group leads to a secret.
func (m *masker) inMatches(text string, pattern *regexp.Regexp, leadsToSecret func(lead string) bool) string {
	var masked strings.Builder
	done := 0
	for at := 0; ; {
		match := pattern.FindStringSubmatchIndex(text[at:])
		if match == nil {
			return masked.String() + text[done:]
		}
		lead, start, end := text[at+match[2]:at+match[3]], at+match[4], at+match[5]
		secret := text[start:end]
		isNextFlag := strings.HasSuffix(lead, " ") && strings.HasPrefix(secret, "--")
		// A document that the string holds is masked already.
		if at = start; leadsToSecret(lead) && !isNextFlag && !strings.HasPrefix(secret, maskText) {
			masked.WriteString(text[done:start] + m.maskOf(secret))
			at, done = end, end
		}
	}
}
