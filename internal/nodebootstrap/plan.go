package nodebootstrap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/lazy"
	"keelson/internal/safefile"
)

// Plan is what a node needs. It shows no credential, and nothing of the sysconfig file, which may hold a password.
type Plan struct {
	WasMigrated bool
	Steps       []Step

	ConfigPath, ConfigBefore, ConfigAfter string
}

// Step is one change. A run that stops between any two is finished by the next.
type Step struct {
	Description string
	Apply       func() error
}

var groupName = lazy.Regexp(`^[A-Za-z0-9._-]+$`)

// Plan reads the node, and changes nothing.
func (n Node) Plan() (*Plan, error) {
	if !groupName().MatchString(n.Group) {
		return nil, errors.New("Set openshift_node_group_name or node_bootstrap_group_name to the node's group, " +
			"in letters, digits, dots, dashes and underscores")
	}
	s, err := n.observe()
	if err != nil {
		return nil, err
	}
	plan := &Plan{WasMigrated: s.isMigrated(), ConfigPath: s.config.path}
	if !plan.WasMigrated {
		credentials, err := s.checkNothingIsLost()
		if err != nil {
			return nil, err
		}
		plan.Steps = s.migration(credentials)
		plan.ConfigBefore, plan.ConfigAfter = s.config.before, s.config.after
	}
	if !plan.WasMigrated && s.bootstrapsAlready() || withGroup(s.sysconfig, n.Group) != s.sysconfig {
		plan.Steps = append(plan.Steps, s.nameGroup(n.Group))
	}
	return plan, nil
}

var namesOldCertificates = lazy.Regexp(`client-(certificate|key)["']?:\s*["']?(\./|\S*/node/+)?certificates/`)

// checkNothingIsLost returns the path of the credentials to carry over.
func (s *state) checkNothingIsLost() (credentials string, err error) {
	// The edits are made in one write, so having only some of them is no sign of an interruption.
	if s.has(newConfig) && s.bootstrapsAlready() {
		return "", fmt.Errorf("This node has been migrated, and %s in %s changed since. Migrating again would delete "+
			"its live credentials, so nothing was changed. To do it anyway, remove BOOTSTRAP_CONFIG_NAME from %s",
			strings.Join(s.config.pending, ", "), s.config.path, s.Sysconfig)
	}
	for _, name := range []string{newConfig, newCredentials} {
		if slices.Contains(s.links, name) {
			return "", fmt.Errorf("%s is a symbolic link, and could lead to a file that is about to go. "+
				"Nothing was changed. Remove the link, or put a copy in its place", s.path(name))
		}
	}
	if credentials, err = s.credentials(); err != nil {
		return "", err
	}
	text, err := os.ReadFile(credentials)
	if namesOldCertificates().Match(text) {
		return "", fmt.Errorf("There are no credentials to carry over: %s names files in %s, which is about to go. "+
			"Nothing was changed. Put a kubeconfig that works without them in %s, and run again",
			credentials, s.path(certificates), s.path(newCredentials))
	}
	return credentials, err
}

func (s *state) migration(credentials string) (steps []Step) {
	if s.bootstrapsAlready() { // with the name, the copy would look migrated
		steps = append(steps, s.nameGroup(""))
	}
	if !s.has(newConfig) {
		steps = append(steps, s.copy(s.path(oldConfig), newConfig))
	}
	if credentials != s.path(newCredentials) {
		steps = append(steps, s.copy(credentials, newCredentials))
	}
	link := filepath.Join(s.RegistryDir, clientCA)
	if target, _ := os.Readlink(link); target != s.path(clientCA) {
		steps = append(steps, Step{"link " + link, func() error { return makeLink(link, s.path(clientCA)) }})
	}
	for _, name := range []string{oldCredentials, oldConfig, certificates} {
		if _, err := os.Lstat(s.path(name)); err == nil {
			steps = append(steps, Step{"remove " + s.path(name), func() error { return os.RemoveAll(s.path(name)) }})
		}
	}
	return append(steps, Step{"edit " + s.path(newConfig), func() error {
		return s.write(newConfig, []byte(s.config.after))
	}})
}

func (s *state) copy(source, name string) Step {
	return Step{"copy " + source + " to " + s.path(name), func() error {
		text, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		return s.write(name, text)
	}}
}

func (s *state) write(name string, text []byte) error {
	return safefile.Write(s.path(name), text, safefile.Options{Attributes: s.Copies, NewMode: 0o600})
}

func makeLink(path, target string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	staged, err := safefile.StageLink(path, target)
	if err != nil {
		return err
	}
	return staged.Commit()
}

func (s *state) nameGroup(group string) Step {
	return Step{fmt.Sprintf("set BOOTSTRAP_CONFIG_NAME=%s in %s", group, s.Sysconfig), func() error {
		return safefile.Write(s.Sysconfig, []byte(withGroup(s.sysconfig, group)), safefile.Options{})
	}}
}

var groupLine = lazy.Regexp(`(?m)^BOOTSTRAP_CONFIG_NAME=[^\r\n]*`)

// withGroup sets the variable wherever the file has it, or else adds it.
func withGroup(sysconfig, group string) string {
	line := "BOOTSTRAP_CONFIG_NAME=" + group
	if groupLine().MatchString(sysconfig) {
		return groupLine().ReplaceAllLiteralString(sysconfig, line)
	}
	if sysconfig != "" && !strings.HasSuffix(sysconfig, "\n") {
		sysconfig += "\n"
	}
	return sysconfig + line + "\n"
}
