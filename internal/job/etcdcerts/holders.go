package etcdcerts

import (
	"crypto/x509"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/base/process"
	"keelson/internal/system/program"
)

// Holder is a client of etcd that may have the old CA when the certificate directory has the new one:
// a process, which may read its files only when it starts, or a network plugin's directory.
type Holder struct {
	Process process.Process `json:"process,omitzero"`
	IsOld   bool            `json:"is_old,omitempty"` // the process started before the host's files last changed
	Dir     string          `json:"dir,omitempty"`
	Files   Files           `json:"files,omitempty"` // the certificates that it has, by path
}

func (h Holder) String() string {
	if h.Dir != "" {
		return h.Dir
	}
	return fmt.Sprintf("%s (process %d)", h.Process.Name, h.Process.PID)
}

// FindHolders looks for the processes that are connected to etcd's ports. Those that were seen earlier count for as
// long as they live, since a client that etcd has just cut off has no connection.
func (d Directory) FindHolders(proc string, ports []int, earlier []process.Process) (holders []Holder, err error) {
	for _, dir := range d.Followers {
		paths := []string{filepath.Join(dir, "ca_cert.crt"), filepath.Join(dir, "cert.crt")}
		if files := certificatesIn("/", paths); len(files) > 0 {
			holders = append(holders, Holder{Dir: dir, Files: files})
		}
	}
	connected, err := process.ClientsOf(proc, ports)
	if err != nil {
		return nil, err
	}
	living, err := process.List(proc)
	changed := d.lastChange()
	for _, one := range living {
		if slices.Contains(connected, one) || slices.Contains(earlier, one) {
			own := filepath.Join(proc, strconv.Itoa(one.PID))
			started, _ := one.StartedAt() // an unknown time is long ago
			files := certificatesIn(filepath.Join(own, "root"), etcdPathsOf(own))
			holders = append(holders, Holder{Process: one, IsOld: started.Before(changed), Files: files})
		}
	}
	return holders, err
}

// lastChange returns when ca.pem or a client's certificate of this host was last put in place.
func (d Directory) lastChange() (last time.Time) {
	clients, _ := fs.Glob(os.DirFS(d.Path), ClientFile("*")) // the pattern is sound
	for _, name := range append(clients, certFile(caPair), NodeFile(d.Host), certFile(pairName("admin", d.Host))) {
		var stat unix.Stat_t
		if unix.Stat(d.pathOf(name), &stat) != nil {
			continue
		}
		// After a clock was set back, no restart could come later than the file.
		if changed := time.Unix(stat.Ctim.Unix()); changed.After(last) && changed.Before(time.Now()) {
			last = changed
		}
	}
	return last
}

// etcdPathsOf returns the paths in a process's flags and variables for etcd, as ETCD_CA_CERT_FILE and --etcd-cafile.
func etcdPathsOf(procDir string) (paths []string) {
	wordsIn := func(file string) []string {
		text, _ := os.ReadFile(filepath.Join(procDir, file)) // it may have ended
		return strings.Split(string(text), "\x00")
	}
	settings := wordsIn("environ")
	flags, _ := program.ParseFlags(wordsIn("cmdline"), 1)
	for _, flag := range flags {
		settings = append(settings, flag.Name+"="+flag.Value)
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if strings.Contains(strings.ToLower(name), "etcd") && filepath.IsAbs(value) {
			paths = append(paths, value)
		}
	}
	return paths
}

func certificatesIn(root string, paths []string) Files {
	files := Files{}
	for _, path := range paths {
		if info, err := os.Stat(filepath.Join(root, path)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _, _ := readFile(filepath.Join(root, path)) // what cannot be read shows nothing
		if file := describe(text); file.cert() != nil {
			files[path] = &File{Certs: file.Certs}
		}
	}
	return files
}

// refuseToCutOff stops before a stage that a holder would not survive. Once the members' certificates come from the
// next CA, a client must trust that. Once the current CA is dropped, its own must come from the next too.
func (p *planner) refuseToCutOff() error {
	var needs []string
	for _, host := range p.hostNames() {
		for _, holder := range p.Hosts[host].Holders {
			if need := p.needOf(holder); need != "" {
				needs = append(needs, fmt.Sprintf("On %s, %s %s.", host, holder, need))
			}
		}
	}
	if len(needs) == 0 {
		return nil
	}
	return fmt.Errorf("the stage %q would cut clients off from etcd, so it has not begun, and etcd still trusts both "+
		"CAs. %s Then run the rotation again. etcd_certs_client_restart_command can do this in each stage",
		p.Goal, strings.Join(needs, " "))
}

func (p *planner) needOf(holder Holder) string {
	isCurrent := func(cert *x509.Certificate) bool { return haveOneKey(cert, p.current.cert) }
	isNext := func(cert *x509.Certificate) bool { return haveOneKey(cert, p.next.cert) }
	var needs []string
	if p.isOfAnotherEtcd(holder) {
		return ""
	}
	for _, path := range slices.Sorted(maps.Keys(holder.Files)) {
		switch file := holder.Files[path]; {
		case !file.cert().IsCA && p.current.signed(file.cert()):
			if p.Goal == Drop {
				needs = append(needs, "the host's new pair in place of "+path+" and its key")
			}
		case slices.ContainsFunc(file.certs(), isCurrent) && !slices.ContainsFunc(file.certs(), isNext):
			needs = append(needs, "the host's ca.pem in place of "+path)
		}
	}
	switch {
	case holder.Dir != "" && len(needs) > 0:
		return "needs " + strings.Join(needs, ", and ") + ", or to be moved aside if nothing uses it"
	case len(needs) > 0:
		return "needs " + strings.Join(needs, ", and ") + ", and then a restart"
	case holder.IsOld:
		return "started before the host's certificates changed, and needs a restart"
	}
	return ""
}

// isOfAnotherEtcd reports whether a holder is seen to trust a CA, and to have nothing of ours.
func (p *planner) isOfAnotherEtcd(holder Holder) (is bool) {
	for _, file := range holder.Files {
		if slices.ContainsFunc(file.certs(), p.plan.Evidence.isOurCA) || p.plan.Evidence.issued(file.cert()) {
			return false
		}
		is = is || file.cert().IsCA
	}
	return is
}
