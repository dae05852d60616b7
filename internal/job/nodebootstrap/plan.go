package nodebootstrap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/base/safefile"
)

// Plan is what a node needs. It shows no credential, and nothing of the sysconfig file, which may hold a password.
type Plan struct {
	WasMigrated bool
	Steps       []Step
	Warnings    []string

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
	n.ConfigBase = filepath.Clean(n.ConfigBase)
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
		plan.Steps, plan.Warnings = s.migration(credentials), s.warnings()
		plan.ConfigBefore, plan.ConfigAfter = s.config.before, s.config.after
	}
	if withGroup(s.sysconfig, n.Group) != s.sysconfig {
		plan.Steps = append(plan.Steps, s.nameGroup(n.Group))
	}
	return plan, nil
}

// checkNothingIsLost returns the path of the credentials to carry over.
func (s *state) checkNothingIsLost() (credentials string, err error) {
	// The edits are made in one write, so having only some of them is no sign of an interruption.
	if s.has(newConfig) && s.config.bootstraps && !s.Again {
		return "", fmt.Errorf("This node has been migrated, and %s in %s changed since. Migrating again would delete "+
			"its live credentials, so nothing was changed. To do it anyway, set node_bootstrap_again=true for one run",
			strings.Join(s.config.pending, ", "), s.config.path)
	}
	for _, name := range []string{newConfig, newCredentials} {
		if slices.Contains(s.links, name) {
			return "", fmt.Errorf("%s is a symbolic link, and could lead to a file that is about to go. "+
				"Nothing was changed. Remove the link, or put a copy in its place", s.path(name))
		}
	}
	if gone := s.removalOnTheWayTo(s.path(clientCA)); gone != "" {
		return "", fmt.Errorf("%s leads into %s, which is about to go. Nothing was changed. "+
			"Put a copy in the link's place, and run again", s.path(clientCA), gone)
	}
	if credentials, err = s.credentials(); err != nil {
		return "", err
	}
	return credentials, s.checkCredentials(credentials)
}

func (s *state) hasClientCA() bool {
	info, err := os.Stat(s.path(clientCA))
	return err == nil && info.Size() > 0
}

func (s *state) warnings() (warnings []string) {
	if !s.hasClientCA() {
		warnings = append(warnings, fmt.Sprintf("%s is missing or empty, so %s is left as it is. The new configuration "+
			"names that file: put the cluster's CA there before you restart the node", s.path(clientCA), s.RegistryDir))
	}
	if s.removals() == nil {
		warnings = append(warnings, fmt.Sprintf("%s bootstraps already, so it stays, and so do the node's credentials. "+
			"To remove them, set node_bootstrap_again=true for one run", s.path(oldConfig)))
	}
	return warnings
}

func (s *state) migration(credentials string) (steps []Step) {
	if credentials != s.path(newCredentials) {
		steps = append(steps, s.copy(credentials, newCredentials))
	}
	link := filepath.Join(s.RegistryDir, clientCA)
	// The node's file may itself be a link to the registry's.
	if s.hasClientCA() && !leadToOneFile(link, s.path(clientCA)) {
		steps = append(steps, Step{"link " + link, func() error { return makeLink(link, s.path(clientCA)) }})
	}
	if !s.has(newConfig) && s.removals() != nil {
		steps = append(steps, s.copy(s.path(oldConfig), newConfig))
	}
	for _, path := range s.removals() {
		if _, err := os.Lstat(path); err == nil {
			steps = append(steps, Step{"remove " + path, func() error { return os.RemoveAll(path) }})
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

func leadToOneFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func makeLink(path, target string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return safefile.Symlink(path, target)
}

func (s *state) nameGroup(group string) Step {
	return Step{fmt.Sprintf("set BOOTSTRAP_CONFIG_NAME=%s in %s", group, s.Sysconfig), func() error {
		return safefile.Write(s.Sysconfig, []byte(withGroup(s.sysconfig, group)), safefile.Options{})
	}}
}

var (
	groupLine      = lazy.Regexp(`(?m)^([ \t]*(?:export[ \t]+)?BOOTSTRAP_CONFIG_NAME=)[^\r\n]*`)
	plainGroupLine = lazy.Regexp(`(?m)^BOOTSTRAP_CONFIG_NAME=`)
)

// withGroup sets the variable wherever the file has it. It adds a plain line if there is none, since systemd skips
// one that has "export".
func withGroup(sysconfig, group string) string {
	sysconfig = groupLine().ReplaceAllString(sysconfig, "${1}"+group)
	if plainGroupLine().MatchString(sysconfig) {
		return sysconfig
	}
	if sysconfig != "" && !strings.HasSuffix(sysconfig, "\n") {
		sysconfig += "\n"
	}
	return sysconfig + "BOOTSTRAP_CONFIG_NAME=" + group + "\n"
}
