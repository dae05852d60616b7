package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"keelson/internal/base/ansible"
)

// TestEveryReleasedNameIsStillThere holds the promise that a playbook or script keeps working in later releases.
func TestEveryReleasedNameIsStillThere(t *testing.T) {
	released, err := os.ReadFile("testdata/public_names.txt")
	if err != nil {
		t.Fatal(err)
	}
	today := todaysNames(t)
	for line := range strings.Lines(string(released)) {
		name := strings.TrimSuffix(line, "\n")
		if path, isFile := strings.CutPrefix(name, "file "); isFile {
			_, err := os.Stat(filepath.Join("..", path))
			today[name] = err == nil
		}
		if !today[name] && !strings.HasPrefix(name, "#") {
			t.Errorf("this released name is gone: %s", name)
		}
	}
}

// entry is an option or a return value, as ansible-doc has it.
type entry struct {
	Aliases, Choices              []string
	Options, Suboptions, Contains map[string]entry
}

type names map[string]bool

func (n names) add(prefix string, entries map[string]entry) {
	for name, e := range entries {
		for _, spelling := range append(e.Aliases, name) {
			n[prefix+" "+spelling] = true
		}
		for _, choice := range e.Choices {
			n[fmt.Sprintf("%s %s = %s", prefix, name, choice)] = true
		}
		n.add(prefix+" "+name, e.Suboptions)
		n.add(prefix+" "+name, e.Contains)
	}
}

func todaysNames(t *testing.T) names {
	decode := func(text string, into any) {
		if err := yaml.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	today := names{}
	for _, module := range modules() {
		var page entry
		var returns map[string]entry
		decode(toYAML(t, module.Documentation()), &page)
		decode(toYAML(t, module.Returns()), &returns)
		today.add("argument "+module.Name, page.Options)
		today.add("return "+module.Name, returns)

		var help bytes.Buffer
		ansible.Program{Modules: modules(), Stdout: &help}.Main([]string{"keelson", module.Name, "--help"})
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-h, )?(--[a-z-]+)`).FindAllStringSubmatch(help.String(), -1) {
			today["flag "+module.Name+" "+flag[1]] = true
		}
	}
	specifications, _ := filepath.Glob("../roles/*/meta/argument_specs.yml")
	for _, path := range specifications {
		text, _ := os.ReadFile(path)
		var role struct {
			EntryPoints map[string]entry `yaml:"argument_specs"`
		}
		decode(string(text), &role)
		for _, entryPoint := range role.EntryPoints {
			today.add("variable "+strings.Split(path, "/")[2], entryPoint.Options)
		}
	}
	return today
}
