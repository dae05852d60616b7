package carry

import (
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
)

// fileKeys are those under which kubeconfigs and the configurations of Kubernetes' programs name a file.
var fileKeys = []string{
	"path", "kubeconfig", "kubeConfigFile", "certificate-authority", "client-certificate", "client-key", "tokenFile",
	"caBundle", "clientCert", "clientKey", "caFile", "certFile", "keyFile",
}

// reference is a path in a configuration, as the program sees it.
type reference struct {
	path                   string
	isSurelyFile, isSocket bool
}

// referencesIn returns what may be paths in YAML or JSON. Any other text, such as a list of tokens, has none.
func referencesIn(content []byte, dir string) (found []reference) {
	var walk func(key string, node *yamldoc.Node)
	walk = func(key string, node *yamldoc.Node) {
		socket, isSocket := strings.CutPrefix(node.Text, "unix://")
		switch isSurelyFile := slices.Contains(fileKeys, key); {
		case node.Kind == yamldoc.Map:
			for pair := range slices.Chunk(node.Items, 2) {
				walk(pair[0].Text, pair[1])
			}
		case node.Kind == yamldoc.List:
			for _, item := range node.Items {
				walk("", item)
			}
		case node.Kind != yamldoc.String || node.Text == "":
		case isSocket && filepath.IsAbs(socket):
			found = append(found, reference{path: socket, isSocket: true})
		case filepath.IsAbs(node.Text):
			found = append(found, reference{path: node.Text, isSurelyFile: isSurelyFile})
		case isSurelyFile:
			found = append(found, reference{path: filepath.Join(dir, node.Text), isSurelyFile: true})
		}
	}
	if file, err := yamldoc.Parse(string(content)); err == nil {
		for _, document := range file.Documents {
			walk("", document)
		}
	}
	return found
}
