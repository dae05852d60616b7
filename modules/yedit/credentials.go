package yedit

import (
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlsplice"
)

// The result and the diff end up in logs, so they mask the secrets of Kubernetes' own files, and any that a key names.
const (
	maskText    = "********"
	newMaskText = "******** (new)" // so that a diff still shows that one changes
)

// secretFields lead from a document of each kind to its secrets. "*" is every item of a list, or value of a map.
var secretFields = map[string][]string{
	"Config": {
		"users * user client-key-data",
		"users * user client-certificate-data",
		"users * user token",
		"users * user password",
		"users * user auth-provider config access-token",
		"users * user auth-provider config client-secret",
		"users * user auth-provider config id-token",
		"users * user auth-provider config refresh-token",
		"users * user exec env * value",
		"users * user exec args *",
	},
	"Secret": {
		"data *", "stringData *", "metadata annotations kubectl.kubernetes.io/last-applied-configuration",
	},
	"EncryptionConfiguration": {"resources * providers * * keys * secret"},
	"EncryptionConfig":        {"resources * providers * * keys * secret"}, // its name before Kubernetes 1.13
	"InitConfiguration":       {"bootstrapTokens * token", "certificateKey"},
	"JoinConfiguration": {
		"discovery bootstrapToken token", "discovery tlsBootstrapToken", "controlPlane certificateKey",
	},
}

// masker hides credentials, in a document and in the files that its strings hold.
type masker struct {
	earlier map[string]bool // if set, the credentials that are not new
	seen    map[string]bool
}

func newMasker() *masker { return &masker{seen: map[string]bool{}} }

// mayHoldCredentials is a quick test that spares most texts a second parse.
func mayHoldCredentials(text string) bool {
	has := func(word string) bool { return strings.Contains(text, word) }
	return has("users") && (has("Config") || has("clusters")) || has("kind") && has("Secret") ||
		slices.ContainsFunc([]string{"EncryptionConfig", "InitConfiguration", "JoinConfiguration"}, has) ||
		mentionsASecret(text) || has("://") && has("@")
}

// maskedDiff returns the two sides of a diff, without their credentials.
func maskedDiff(before, after string, kinds []string) (_, _ string) {
	m := newMasker()
	before = m.text(before, kinds)
	m.earlier, m.seen = m.seen, map[string]bool{}
	return before, m.text(after, kinds)
}

func (m *masker) text(text string, kinds []string) string {
	if len(kinds) == 0 && (!strings.ContainsAny(text, ":\n[") || !mayHoldCredentials(text)) {
		return text
	}
	file, err := yamldoc.Parse(text)
	if err != nil || !slices.ContainsFunc(file.Documents, (*yamldoc.Node).IsCollection) {
		return text
	}
	roots := make([]*yamldoc.Node, len(file.Documents))
	for i, root := range file.Documents {
		if roots[i] = root; root.IsCollection() { // a plain string would parse as itself without end
			roots[i] = m.document(root, kinds)
		}
	}
	if text, err = yamlsplice.SpliceAll(file, roots); err != nil {
		return "(not shown, because it holds credentials)\n"
	}
	return text
}

func (m *masker) document(root *yamldoc.Node, kinds []string) *yamldoc.Node {
	masked := map[*yamldoc.Node]*yamldoc.Node{}
	for _, secret := range appendNamedSecrets(credentialsOf(root, kinds...), root) {
		masked[secret] = withText(secret, m.maskOf(secret.Text))
	}
	return m.replace(root, masked)
}

func (m *masker) maskOf(secret string) string {
	if m.seen[secret] = true; m.earlier != nil && !m.earlier[secret] {
		return newMaskText
	}
	return maskText
}

// replace returns n with the masked nodes in place. It adds the anchored ones that change, for their aliases.
func (m *masker) replace(n *yamldoc.Node, masked map[*yamldoc.Node]*yamldoc.Node) *yamldoc.Node {
	result := n
	switch {
	case masked[n] != nil:
		return masked[n]
	case n.Kind == yamldoc.Alias && masked[n.Target] != nil:
		alias := *n
		alias.Target = masked[n.Target]
		return &alias
	case n.Kind == yamldoc.String:
		if text := m.inString(m.text(n.Text, nil)); text != n.Text {
			result = withText(n, text)
			result.KeepsStyle = true
		}
	}
	for i, item := range n.Items {
		if replaced := m.replace(item, masked); replaced != item {
			if result == n {
				result = n.WithItems(slices.Clone(n.Items))
			}
			result.Items[i] = replaced
		}
	}
	if n.Anchor != nil && result != n {
		masked[n] = result
	}
	return result
}

func withText(n *yamldoc.Node, text string) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.String, Style: n.Style, Text: text, Anchor: n.Anchor, Origin: n.Origin}
}

// credentialsOf returns the secret scalars of a document, and of a List's items. It takes the document to be of
// the given kinds too, since an edit may set or remove its kind.
func credentialsOf(root *yamldoc.Node, kinds ...string) (secrets []*yamldoc.Node) {
	kinds = slices.Compact(slices.Sorted(slices.Values(append(kindsOf(root), kinds...))))
	for _, kind := range kinds {
		for _, field := range secretFields[kind] {
			secrets = append(secrets, allAt(root, strings.Fields(field)...)...)
		}
		if itemKind, isList := strings.CutSuffix(kind, "List"); isList {
			for _, item := range allAt(root, "items", "*") {
				secrets = append(secrets, credentialsOf(item, itemKind)...)
			}
		}
	}
	return slices.DeleteFunc(secrets, func(n *yamldoc.Node) bool {
		return n.IsCollection() || n.Kind == yamldoc.Null || n.Text == ""
	})
}

// kindsOf returns the document's kinds that can hold secrets.
func kindsOf(root *yamldoc.Node) (kinds []string) {
	for _, kind := range allAt(root, "kind") {
		if secretFields[kind.Text] != nil || strings.HasSuffix(kind.Text, "List") {
			kinds = append(kinds, kind.Text)
		}
	}
	if allAt(root, "clusters") != nil { // a kubeconfig needs no kind
		kinds = append(kinds, "Config")
	}
	return kinds
}

func kindsSetBy(steps []step) (kinds []string) {
	for _, step := range steps {
		if step.given.Key == "kind" && step.Value != nil && secretFields[step.Value.Text] != nil {
			kinds = append(kinds, step.Value.Text)
		}
	}
	return kinds
}

// allAt returns every value that keys lead to. Unlike a path, it also finds those that a duplicate or a merge hides.
func allAt(n *yamldoc.Node, keys ...string) (values []*yamldoc.Node) {
	if n = n.Resolved(); len(keys) == 0 {
		return []*yamldoc.Node{n}
	}
	for i, item := range n.Items {
		switch {
		case n.Kind == yamldoc.List && keys[0] == "*",
			n.Kind == yamldoc.Map && i%2 == 1 && (keys[0] == "*" || n.Items[i-1].Name() == keys[0]):
			values = append(values, allAt(item, keys[1:]...)...)
		case n.Kind == yamldoc.Map && i == 0:
			for _, source := range n.Merged() {
				values = append(values, allAt(source, keys...)...)
			}
		}
	}
	return values
}
