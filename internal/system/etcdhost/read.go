package etcdhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/system/program"
	"keelson/internal/system/service"
	"keelson/internal/system/staticpod"
	"keelson/internal/yaml/yamldoc"
)

// Setup is how a host starts its member.
type Setup struct {
	Settings Settings // nil when the host has none; its paths are the host's
	Source   string   // where they are, for messages
	InPod    bool

	flags      program.Flags
	configFile string
	envFiles   []string
	unit       *service.Unit // nil unless systemd was the source
}

// Read finds the member's settings: in a static pod, or else in what systemd says that the unit runs.
// With a start command of the user's own, or no such unit, the environment file is the source.
func (m Machine) Read(ctx context.Context) (Setup, error) {
	if pod, err := staticpod.Locate("etcd", m.Manifest); err == nil {
		return readPod(pod)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Setup{InPod: true}, err
	}
	if m.UsesSystemd() {
		if unit, err := m.Services.Describe(ctx, m.Name); err == nil {
			return m.readUnit(unit)
		} else if !errors.Is(err, service.ErrNoUnit) {
			return Setup{}, err
		}
	}
	return m.readEnvFile()
}

// SettingsOf returns the settings of etcd's pod.
func SettingsOf(pod *staticpod.Pod) (Settings, error) {
	setup, err := readPod(pod)
	return setup.Settings, err
}

func readPod(pod *staticpod.Pod) (Setup, error) {
	setup := Setup{Source: pod.Source, InPod: true}
	if err := setup.read(&pod.Command); err != nil {
		return setup, err
	}
	setup.Settings = setup.Settings.With(nil)
	dataDir := setup.Settings.givenDataDir()
	setup.Settings = setup.Settings.onHost(&pod.Command)
	if _, isMounted := pod.OnHost(dataDir); !isMounted && len(pod.Mounts) > 0 {
		return setup, fmt.Errorf("%s keeps etcd's data in %s, where it mounts no hostPath, so the data ends with the "+
			"container: take a snapshot, and correct the mount", pod.Source, dataDir)
	}
	return setup, nil
}

// placesData finds a line of a script that may decide where the data is.
var placesData = lazy.Regexp(
	`(?m)^[^#\n]*?(?:[\s"'](--?(?:data-dir|wal-dir|config-file))\b|\b(ETCD_(?:DATA_DIR|WAL_DIR|CONFIG_FILE))=)`)

func (m Machine) readUnit(unit service.Unit) (Setup, error) {
	command, err := program.OfUnit("etcd", unit)
	if err != nil {
		return m.readDespite(err, command)
	}
	if command.Script != "" {
		runsIt := fmt.Sprintf("%s runs the script %s", command.Source, unit.Commands[0][0])
		if found := placesData().FindStringSubmatch(command.Script); found != nil {
			return m.readDespite(fmt.Errorf("%s, which sets %s, so its settings cannot be read", runsIt, found[1]+found[2]),
				command)
		}
		if command.Env[DataDir]+command.Flags.Get("data-dir") == "" && !slices.Contains(command.EnvFiles, m.EnvFile) {
			setup, err := m.readEnvFile()
			if err == nil && setup.Settings == nil {
				return m.readDespite(fmt.Errorf("%s and gives it no data directory, so its settings cannot be read", runsIt),
					command)
			} else if err == nil {
				setup.Settings, setup.unit = setup.Settings.onHost(&command.Command), &unit
			}
			return setup, err
		}
	}
	setup := Setup{Source: command.Source, envFiles: command.EnvFiles, unit: &unit}
	if len(command.EnvFiles) > 0 {
		setup.Source += ", with " + strings.Join(command.EnvFiles, " and ")
	}
	if err := setup.read(&command.Command); err != nil {
		return setup, err
	}
	// A skipped line is no fault of ours while etcd starts without it. It does not start as meant without this one.
	if cause := command.Ignored[DataDir]; cause != "" && setup.Settings[DataDir] == "" {
		return setup, errors.New(cause)
	}
	if setup.Settings != nil {
		setup.Settings = setup.Settings.onHost(&command.Command)
	}
	// A package's unit has a few variables of its own, and they make no member.
	ownFile := m.envFileFor(setup, PeerURLs)
	isAwaitingFile := len(setup.flags) == 0 && ownFile != "" && isMissing(ownFile)
	if s := setup.Settings; s != nil && isAwaitingFile && setup.configFile+s[PeerURLs]+s[ClientURLs] == "" {
		if data, err := s.ReadData(); err == nil && !data.HoldsAnything && !data.InUse {
			setup.Settings = nil
		}
	}
	return setup, nil
}

// readDespite is for a unit whose command cannot be followed. A job that only asks a live member makes do with the
// environment, since the member shows by its answer that this is right.
func (m Machine) readDespite(cause error, command *program.UnitCommand) (Setup, error) {
	if m.Prefix != "" {
		return Setup{}, fmt.Errorf("%w. If %s has what etcd really gets, set %sstart_command to a command of your own, "+
			"such as `systemctl start %s.service`", cause, m.EnvFile, m.Prefix, m.Name)
	}
	if command != nil && command.Env[ClientURLs] != "" {
		return Setup{Source: command.Source, Settings: Settings(command.Env).onHost(&command.Command)}, nil
	}
	if setup, _ := m.readEnvFile(); setup.Settings != nil {
		return setup, nil
	}
	return Setup{}, cause
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// readEnvFile cannot know whether a shell or systemd reads the file, so it refuses a line on which they differ.
func (m Machine) readEnvFile() (Setup, error) {
	if m.EnvFile == "" { // only a pod was looked for
		return Setup{Source: filepath.Dir(m.Manifest)}, nil
	}
	setup := Setup{Source: m.EnvFile, envFiles: []string{m.EnvFile}}
	text, err := os.ReadFile(m.EnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return setup, err
	}
	ignored := program.IgnoredIn(m.EnvFile, string(text))
	for _, name := range slices.Sorted(maps.Keys(ignored)) {
		if strings.HasPrefix(name, prefix) {
			return setup, errors.New(ignored[name])
		}
	}
	if err := setup.read(&program.Command{Env: program.ParseEnvFile(string(text))}); err != nil {
		return setup, err
	}
	for _, name := range []string{DataDir, WALDir, Name, ForceNewCluster} {
		if value := setup.Settings[name]; strings.Contains(value, " #") || strings.ContainsAny(value, "$`") {
			return setup, fmt.Errorf("%s has a comment or a variable in %s, which a shell and systemd read differently: "+
				"write the plain value", m.EnvFile, name)
		}
	}
	if setup.Settings != nil && !filepath.IsAbs(setup.Settings[DataDir]) {
		return setup, fmt.Errorf("%s gives no absolute data directory: set %s", m.EnvFile, DataDir)
	}
	return setup, nil
}

// read follows etcd: a flag wins over a variable, and a configuration file puts both out of force.
func (s *Setup) read(command *program.Command) (err error) {
	settings := Settings(command.Env).With(nil)
	for _, flag := range command.Flags {
		settings[SettingOf(flag.Name)] = flag.Value
	}
	s.flags = command.Flags
	if s.configFile, _ = command.OnHost(settings[ConfigFile]); settings[ConfigFile] != "" {
		s.Source = s.configFile
		settings, err = readConfigFile(s.configFile)
	}
	for name := range settings {
		if strings.HasPrefix(name, prefix) {
			s.Settings = settings
		}
	}
	return err
}

const prefix = "ETCD_"

// SettingOf returns the name in [Settings] of one of etcd's flags.
func SettingOf(flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func flagOf(setting string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(setting, prefix), "_", "-"))
}

func (s Settings) givenDataDir() string {
	return cmp.Or(s[DataDir], cmp.Or(s[Name], "default")+".etcd") // etcd's default
}

// onHost returns the settings with each path as the host has it.
func (s Settings) onHost(command *program.Command) Settings {
	moved := s.With(Settings{DataDir: s.givenDataDir()})
	for name, path := range moved {
		if name == DataDir || name == WALDir || strings.HasPrefix(name, prefix) && strings.HasSuffix(name, "_FILE") {
			moved[name], _ = command.OnHost(path)
		}
	}
	return moved
}

// The sections of a configuration file, and what their keys have before them as flags.
var sections = map[string]string{"client-transport-security": "", "peer-transport-security": "peer-"}

// readConfigFile takes a missing file for no settings, as it does a missing environment file.
func readConfigFile(path string) (Settings, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := yamldoc.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if root := file.Documents[0]; root.Kind != yamldoc.Map && root.Kind != yamldoc.Null {
		return nil, fmt.Errorf("%s is no configuration of etcd's, which is a map from flags to values", path)
	}
	settings := Settings{}
	for key, value := range yamldoc.Values(file.Documents[0].Pairs()) {
		before, isSection := sections[key]
		if !isSection {
			settings.take(key, value.Resolved())
			continue
		}
		for key, value := range yamldoc.Values(value.Resolved().Pairs()) {
			switch key {
			case "allowed-cn", "allowed-hostname":
				key = cmp.Or(before, "client-") + "cert-" + key
			default:
				key = before + key
			}
			settings.take(key, value.Resolved())
		}
	}
	return settings, nil
}

// take spells a value of the configuration file as its flag would.
func (s Settings) take(flag string, value *yamldoc.Node) {
	switch value.Kind {
	case yamldoc.Null, yamldoc.Map:
	case yamldoc.List:
		var items []string
		for _, item := range value.Items {
			items = append(items, item.Resolved().Text)
		}
		s[SettingOf(flag)] = strings.Join(items, ",")
	case yamldoc.Bool, yamldoc.Int:
		s[SettingOf(flag)] = value.Canonical()
		if value.Kind == yamldoc.Int && isDuration(flag) {
			s[SettingOf(flag)] += "ns"
		}
	default:
		s[SettingOf(flag)] = value.Text
	}
}

// isDuration is for the flags that want a unit, where the file has nanoseconds. The two of raft's are milliseconds.
func isDuration(flag string) bool {
	ending := flag[strings.LastIndex(flag, "-")+1:]
	return slices.Contains([]string{"interval", "timeout", "time", "duration"}, ending) &&
		flag != "heartbeat-interval" && flag != "election-timeout"
}
