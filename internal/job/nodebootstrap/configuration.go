package nodebootstrap

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

const bootstrapSetting = "kubeletArguments.bootstrap-kubeconfig"

// configuration is a node's configuration file, before and after the edits.
type configuration struct {
	path          string
	before, after string
	pending       []string // the keys that the edits change
	bootstraps    bool     // it has the bootstrap setting already
	credentials   string   // the kubeconfig that it names
}

type setting struct {
	key   string
	value *yamldoc.Node
}

func (n Node) settings() []setting {
	text := yamldoc.NewString
	list := func(item string) *yamldoc.Node {
		return &yamldoc.Node{Kind: yamldoc.List, Items: []*yamldoc.Node{text(item)}}
	}
	return []setting{
		{"servingInfo.certFile", text("")},
		{"servingInfo.clientCA", text(clientCA)},
		{"servingInfo.keyFile", text("")},
		{bootstrapSetting, list(n.path(newCredentials))},
		{"kubeletArguments.rotate-certificates", list("true")},
		{"kubeletArguments.cert-dir", list(n.path(certificates))},
		{"kubeletArguments.feature-gates", list("RotateKubeletClientCertificate=true,RotateKubeletServerCertificate=true")},
		{"masterKubeConfig", text(oldCredentials)},
	}
}

func (n Node) readConfiguration(name string) (*configuration, error) {
	config := &configuration{path: n.path(name)}
	text, err := os.ReadFile(config.path)
	if err != nil {
		return nil, err
	}
	config.before = string(text)
	if err := config.edit(n.settings()); err != nil {
		return nil, fmt.Errorf("%s: %w", config.path, err)
	}
	return config, nil
}

func (c *configuration) edit(settings []setting) error {
	file, err := yamldoc.Parse(c.before)
	if err != nil {
		return err
	}
	editor := yamledit.New(file, 0)
	if value, _ := yamledit.Get(editor.Root, pathOf(bootstrapSetting)); value != nil {
		c.bootstraps = len(value.Items) > 0 || value.Kind == yamldoc.String && value.Text != ""
	}
	if value, _ := yamledit.Get(editor.Root, pathOf("masterKubeConfig")); value != nil {
		c.credentials = value.Text
	}
	for _, s := range settings {
		if old, _ := yamledit.Get(editor.Root, pathOf(s.key)); old != nil && listOnePath(old, s.value) {
			continue
		}
		changed, err := editor.Apply(yamledit.Edit{Path: pathOf(s.key), Value: s.value})
		if err != nil {
			return err
		}
		if changed {
			c.pending = append(c.pending, s.key)
		}
	}
	c.after, err = editor.Text()
	return err
}

// listOnePath reports whether two lists have just the same path, however its slashes are written.
func listOnePath(old, wanted *yamldoc.Node) bool {
	return old.Kind == yamldoc.List && len(old.Items) == 1 && len(wanted.Items) == 1 &&
		filepath.IsAbs(wanted.Items[0].Text) && filepath.Clean(old.Items[0].Text) == wanted.Items[0].Text
}

func pathOf(key string) (path yamlpath.Path) {
	for name := range strings.SplitSeq(key, ".") {
		path = append(path, yamlpath.Step{Key: name})
	}
	return path
}
