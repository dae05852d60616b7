package yedit

import (
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/yaml/yamldoc"
)

// secretWords end the names that plainly are a secret's, once those have lost their case and their separators.
var secretWords = []string{
	"password", "passwd", "passphrase", "token", "secret", "secretkey", "secretaccesskey", "apikey", "privatekey",
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", ".", "")

// namesASecret is false for tokenFile, and for existingSecret, which only says where one is.
func namesASecret(name string) bool {
	name = withoutSeparators.Replace(strings.ToLower(name))
	return name != "existingsecret" &&
		slices.ContainsFunc(secretWords, func(word string) bool { return strings.HasSuffix(name, word) })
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

var passwordInURL = lazy.Regexp(`(://[^/@\s:]*:)([^/\s]+)@`)

// inString masks the secret in DB_PASSWORD=abc and in a line with --token abc, and the password of a URL.
func (m *masker) inString(text string) string {
	if name, value, isSetting := strings.Cut(text, "="); isSetting && !strings.ContainsAny(name, " \n") &&
		value != "" && namesASecret(name) {
		return name + "=" + m.maskOf(value)
	}
	if strings.ContainsAny(text, "= ") && mentionsASecret(text) {
		text = m.inSettings(text)
	}
	if !strings.Contains(text, "@") {
		return text
	}
	return passwordInURL().ReplaceAllStringFunc(text, func(found string) string {
		parts := passwordInURL().FindStringSubmatch(found)
		if strings.HasPrefix(parts[2], maskText) { // in a document that the string holds
			return found
		}
		return parts[1] + m.maskOf(parts[2]) + "@"
	})
}

var (
	settingName  = lazy.Regexp(`[\w.-]+(?:=| += *| +)`)
	settingValue = lazy.Regexp(`^(?:"[^"]*"|'[^']*'|\S+)`)
)

// inSettings masks what follows password=, password = or --password in a line.
// It reads only a secret's value, to stay linear.
func (m *masker) inSettings(text string) string {
	var masked strings.Builder
	done := 0
	for _, match := range settingName().FindAllStringIndex(text, -1) {
		name, rest := text[match[0]:match[1]], text[match[1]:]
		hasValue := strings.Contains(name, "=") || strings.HasPrefix(name, "-") && !strings.HasPrefix(rest, "--")
		isMasked := match[0] < done || strings.HasPrefix(rest, maskText) // as in a document that the string holds
		if !hasValue || isMasked || !namesASecret(strings.TrimRight(name, "= ")) {
			continue
		}
		if secret := settingValue().FindString(rest); secret != "" {
			masked.WriteString(text[done:match[1]] + m.maskOf(secret))
			done = match[1] + len(secret)
		}
	}
	return masked.String() + text[done:]
}
