package yedit

import (
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlsplice"
)

// A kubeconfig's credentials are masked in the result and the diff, which end up in logs.
const (
	maskText    = "********"
	newMaskText = "******** (new)" // so that a diff still shows that one changes
)

// credentialFields lead from an item of a kubeconfig's users to its secrets. "*" is every item of a list.
var credentialFields = [][]string{
	{"user", "client-key-data"},
	{"user", "client-certificate-data"},
	{"user", "token"},
	{"user", "password"},
	{"user", "auth-provider", "config", "access-token"},
	{"user", "auth-provider", "config", "client-secret"},
	{"user", "auth-provider", "config", "id-token"},
	{"user", "auth-provider", "config", "refresh-token"},
	{"user", "exec", "env", "*", "value"},
	{"user", "exec", "args", "*"},
}

// masker hides credentials, in a document and in the files that its strings hold.
type masker struct {
	earlier map[string]bool // if set, the credentials that are not new
	seen    map[string]bool
}

func newMasker() *masker { return &masker{seen: map[string]bool{}} }

// mayHoldCredentials is a quick test that spares most texts a second parse.
func mayHoldCredentials(text string) bool {
	return strings.Contains(text, "users") && (strings.Contains(text, "Config") || strings.Contains(text, "clusters"))
}

// maskedDiff returns the two sides of a diff, without their credentials.
func maskedDiff(before, after string) (_, _ string) {
	m := newMasker()
	before = m.text(before)
	m.earlier, m.seen = m.seen, map[string]bool{}
	return before, m.text(after)
}

func (m *masker) text(text string) string {
	if !mayHoldCredentials(text) {
		return text
	}
	file, err := yamldoc.Parse(text)
	if err != nil {
		return text
	}
	roots := make([]*yamldoc.Node, len(file.Documents))
	for i, root := range file.Documents {
		if roots[i] = root; root.IsCollection() { // a plain string would parse as itself without end
			roots[i] = m.document(root)
		}
	}
	if text, err = yamlsplice.SpliceAll(file, roots); err != nil {
		return "(not shown, because it holds credentials)\n"
	}
	return text
}

func (m *masker) document(root *yamldoc.Node) *yamldoc.Node {
	masked := map[*yamldoc.Node]*yamldoc.Node{}
	for _, secret := range credentialsOf(root) {
		text := maskText
		if m.seen[secret.Text] = true; m.earlier != nil && !m.earlier[secret.Text] {
			text = newMaskText
		}
		masked[secret] = withText(secret, text)
	}
	return m.replace(root, masked)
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
		if text := m.text(n.Text); text != n.Text {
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

// credentialsOf returns the secret scalars of a kubeconfig, and none for any other document.
func credentialsOf(root *yamldoc.Node) (secrets []*yamldoc.Node) {
	isConfig := func(kind *yamldoc.Node) bool { return kind.Text == "Config" }
	if !slices.ContainsFunc(allAt(root, "kind"), isConfig) && allAt(root, "clusters") == nil {
		return nil
	}
	for _, user := range allAt(root, "users", "*") {
		for _, field := range credentialFields {
			secrets = append(secrets, allAt(user, field...)...)
		}
	}
	return slices.DeleteFunc(secrets, func(n *yamldoc.Node) bool {
		return n.IsCollection() || n.Kind == yamldoc.Null || n.Text == ""
	})
}

// allAt returns every value that keys lead to. Unlike a path, it also finds those that a duplicate or a merge hides.
func allAt(n *yamldoc.Node, keys ...string) (values []*yamldoc.Node) {
	if n = n.Resolved(); len(keys) == 0 {
		return []*yamldoc.Node{n}
	}
	for i, item := range n.Items {
		switch {
		case n.Kind == yamldoc.List && keys[0] == "*", n.Kind == yamldoc.Map && i%2 == 1 && n.Items[i-1].Name() == keys[0]:
			values = append(values, allAt(item, keys[1:]...)...)
		case n.Kind == yamldoc.Map && i == 0:
			for _, source := range n.Merged() {
				values = append(values, allAt(source, keys...)...)
			}
		}
	}
	return values
}
