package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// Program is a binary that holds modules.
type Program struct {
	Version string
	Modules []*Module
	Private []*Module // the roles' operations, which --help leaves out
	Stdin   io.Reader
	Stdout  io.Writer
}

// EnterWorkDir goes to the directory that relative paths mean. The action plugin starts a binary from inside its
// cache directory, so that nobody can swap it, and passes the other. A become user may be unable to enter that.
func EnterWorkDir() {
	if dir, ok := os.LookupEnv("KEELSON_WORKDIR"); ok && os.Chdir(dir) != nil {
		_ = os.Chdir("/")
	}
}

// Main runs a command line, with the program's name first, and returns the exit status.
func (p Program) Main(argv []string) int {
	// Copied to library/yedit, the binary is run as AnsiballZ_yedit, or by a longer dotted name.
	called := strings.TrimPrefix(filepath.Base(argv[0]), "AnsiballZ_")
	if module := p.find(called[strings.LastIndex(called, ".")+1:]); module != nil {
		return p.runModule(module, argv[1:])
	}
	if len(argv) < 2 {
		p.print(p.usage())
		return 2
	}
	switch argv[1] {
	case "--help", "-h", "help":
		return p.print(p.usage())
	case "--version":
		return p.printVersion()
	}
	if module := p.find(argv[1]); module != nil {
		return p.runModule(module, argv[2:])
	}
	var names []string
	for _, module := range p.Modules {
		names = append(names, module.Name)
	}
	return new(Task).report(p.Stdout, nil, fmt.Errorf(
		"unknown module %s; the nearest is %s. A copy in library/ must be named after its module: %s",
		argv[1], nearestName(argv[1], names), strings.Join(names, ", ")))
}

func (p Program) find(name string) *Module {
	for _, module := range slices.Concat(p.Modules, p.Private) {
		if module.Name == name {
			return module
		}
	}
	return nil
}

func (p Program) print(text string) int {
	if _, err := io.WriteString(p.Stdout, text); err != nil {
		return 1
	}
	return 0
}

func (p Program) printVersion() int { return p.print("keelson " + p.Version + "\n") }

func (p Program) usage() string {
	text := "Usage:\n  keelson MODULE ARGS_FILE   run on a JSON object of arguments; - is standard input\n" +
		"  keelson MODULE [FLAGS]     run on flags; see keelson MODULE --help\n  keelson --version\n\nModules:\n"
	for _, module := range p.Modules {
		text += fmt.Sprintf("  %-16s%s\n", module.Name, module.Summary)
	}
	return text
}

func (p Program) runModule(module *Module, words []string) int {
	task := new(Task)
	fromFlags := object{}
	flags := module.flags(fromFlags)
	flags.BoolVar(&task.Check, "check", false, "Predict, and change nothing.")
	flags.BoolVar(&task.Diff, "diff", false, "Return the differences.")
	help := flags.BoolP("help", "h", false, "Show this text.")
	version := flags.Bool("version", false, "Show the version.")
	if !utf8.ValidString(strings.Join(words, " ")) {
		return task.report(p.Stdout, nil, errNotUTF8)
	}
	if err := flags.Parse(words); err != nil {
		return task.report(p.Stdout, nil, explainFlagError(module, flags, err))
	}
	if *help {
		return p.print(fmt.Sprintf("%s\n\nUsage:\n  keelson %s [ARGS_FILE] [FLAGS]\n\nFlags:\n%s",
			module.Summary, module.Name, flags.FlagUsagesWrapped(110)))
	}
	if *version {
		return p.printVersion()
	}
	given, err := p.readFile(flags.Args())
	if err != nil {
		return task.report(p.Stdout, nil, err)
	}
	maps.Copy(given, fromFlags)
	result, err := module.execute(task, given)
	return task.report(p.Stdout, result, err)
}

func (p Program) readFile(names []string) (object, error) {
	switch {
	case len(names) == 0:
		return object{}, nil
	case len(names) > 1:
		return nil, errors.New("give at most one file of arguments; a boolean flag takes its value as --flag=false")
	case names[0] == "-":
		return readArguments(p.Stdin)
	}
	file, err := os.Open(names[0])
	if err != nil {
		return nil, fmt.Errorf("cannot read the arguments: %w", err)
	}
	defer file.Close()
	return readArguments(file)
}

// flags makes a flag of each argument, but for secrets: any user can read a command line.
func (m *Module) flags(into object) *pflag.FlagSet {
	flags := pflag.NewFlagSet(m.Name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	canonical := map[string]string{}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if target, ok := canonical[strings.ReplaceAll(name, "-", "_")]; ok {
			name = target
		}
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	for _, o := range optionsOf(m.args) {
		if o.secret || o.internal {
			continue
		}
		for _, alias := range o.aliases {
			canonical[alias] = o.name
		}
		usage := markup().ReplaceAllString(o.doc, "$1")
		if len(o.choices) > 0 {
			usage += " One of: " + strings.Join(o.choices, ", ") + "."
		}
		flag := flags.VarPF(flagValue{o, into}, o.name, "", usage)
		if flag.Value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
	return flags
}

func explainFlagError(module *Module, flags *pflag.FlagSet, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	for _, o := range optionsOf(module.args) {
		if o.secret && o.name == strings.ReplaceAll(name, "-", "_") {
			return fmt.Errorf("%s is a secret, and other users can read a command line: give it in a file of arguments",
				o.name)
		}
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return fmt.Errorf("unknown flag --%s; the nearest valid one is --%s", name, nearestName(name, names))
}

// flagValue hands a flag's text to the same coercion as any other argument.
type flagValue struct {
	option
	into object
}

func (f flagValue) String() string { return f.fallback }
func (f flagValue) Type() string   { return typeName(f.field.Type) }

func (f flagValue) Set(text string) error {
	var earlier string
	if f.Type() == "list" && json.Unmarshal(f.into[f.name], &earlier) == nil {
		text = earlier + "," + text
	}
	f.into[f.name] = quote(text)
	return nil
}
