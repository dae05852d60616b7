// Package small says what the small binary holds: the work that needs neither HTTP nor TLS.
// It is half the size of the full one, and sending a binary is most of what a host's first task costs.
package small

import (
	"keelson/internal/base/ansible"
	"keelson/modules/etcdcerts/onhost"
	"keelson/modules/nodebootstrap"
	"keelson/modules/yedit"
)

// Modules returns them. "make docs" tells the plugins their names.
func Modules() []*ansible.Module {
	all := []*ansible.Module{yedit.Module, onhost.DefineInspect(nil).Module, onhost.Install.Module}
	for _, operation := range nodebootstrap.Role.Operations {
		all = append(all, operation.Module)
	}
	return all
}
