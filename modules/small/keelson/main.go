// This is the small binary, which only the plugins run.
package main

import (
	"os"

	"keelson/internal/base/ansible"
	"keelson/modules/small"
)

func main() {
	ansible.EnterWorkDir()
	os.Exit(ansible.Program{Modules: small.Modules(), Stdin: os.Stdin, Stdout: os.Stdout}.Main(os.Args))
}
