package safefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Attributes are what to enforce on a file. An empty field leaves that attribute alone.
type Attributes struct {
	Owner, Group string // a name or a number
	Mode         Mode
}

// Numeric returns a with its names looked up, which spares a look-up for each of many files.
func (a Attributes) Numeric() (_ Attributes, err error) {
	if a.Owner, err = lookUp("passwd", a.Owner); err != nil {
		return a, err
	}
	a.Group, err = lookUp("group", a.Group)
	return a, err
}

func lookUp(database, name string) (string, error) {
	if _, err := strconv.ParseUint(name, 10, 32); err == nil || name == "" {
		return name, nil
	}
	kind := "group"
	if database == "passwd" {
		kind = "user"
		if found, err := user.Lookup(name); err == nil {
			return found.Uid, nil
		}
	} else if found, err := user.LookupGroup(name); err == nil {
		return found.Gid, nil
	}
	// A static binary reads only /etc; accounts from LDAP or SSSD need the host's own resolver.
	entry, _ := exec.CommandContext(context.Background(), "getent", database, "--", name).Output()
	if fields := strings.Split(string(entry), ":"); len(fields) > 2 {
		return fields[2], nil
	}
	return "", fmt.Errorf("the %s %q does not exist on this host: create it first, or name another", kind, name)
}

// Enforce gives the file or directory at path the attributes, and reports whether
// any differed. With dryRun it only reports.
func (a Attributes) Enforce(path string, dryRun bool) (changed bool, err error) {
	if a == (Attributes{}) {
		return false, nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if !dryRun {
		return a.applyTo(file)
	}
	if a, err = a.Numeric(); err != nil {
		return false, err
	}
	info, err := file.Stat()
	return err == nil && a.Differ(info), err
}

// Differ reports whether a file lacks the attributes, which must be [Attributes.Numeric].
func (a Attributes) Differ(info fs.FileInfo) bool {
	uid, gid, mode := a.wanted(info)
	have := info.Sys().(*syscall.Stat_t)
	return uid != int(have.Uid) || gid != int(have.Gid) || mode != have.Mode&0o7777
}

func (a Attributes) wanted(info fs.FileInfo) (uid, gid int, mode uint32) {
	have := info.Sys().(*syscall.Stat_t)
	uid, gid = int(have.Uid), int(have.Gid)
	if a.Owner != "" {
		uid, _ = strconv.Atoi(a.Owner)
	}
	if a.Group != "" {
		gid, _ = strconv.Atoi(a.Group)
	}
	return uid, gid, a.Mode.Apply(have.Mode&0o7777, info.IsDir())
}

func (a Attributes) applyTo(file *os.File) (changed bool, err error) {
	if a, err = a.Numeric(); err != nil {
		return false, err
	}
	info, err := file.Stat()
	if err != nil || !a.Differ(info) {
		return false, err
	}
	uid, gid, mode := a.wanted(info)
	// Changing the owner clears the set-ID bits, so the mode comes second.
	if err := file.Chown(uid, gid); err != nil {
		return false, err
	}
	return true, os.NewSyscallError("chmod", unix.Fchmod(int(file.Fd()), mode))
}

// Of returns the attributes that a file has.
func Of(info fs.FileInfo) Attributes {
	have := info.Sys().(*syscall.Stat_t)
	mode := Mode(fmt.Sprintf("%04o", have.Mode&0o7777))
	return Attributes{Owner: fmt.Sprint(have.Uid), Group: fmt.Sprint(have.Gid), Mode: mode}
}

// inherit gives file the owner, mode and extended attributes (SELinux label and ACL among them) of model.
func inherit(file *os.File, model string, info fs.FileInfo) error {
	_, err := Of(info).applyTo(file)
	isOwn := info.Sys().(*syscall.Stat_t).Uid == uint32(os.Geteuid())
	_, noACL := unix.Getxattr(model, "system.posix_acl_access", nil)
	if errors.Is(err, fs.ErrPermission) && isOwn && noACL != nil {
		// The user is not in the file's group. Those who were, and those in the new one, get only what both had.
		mode := info.Mode().Perm()
		shared := mode >> 3 & mode & 0o7
		err = file.Chmod(mode&0o700 | shared<<3 | shared)
	}
	if err != nil {
		return fmt.Errorf("cannot keep its owner and mode: %w", err)
	}
	fd := int(file.Fd())
	// The directory's default ACL may have granted what the old file did not.
	_ = unix.Fremovexattr(fd, "system.posix_acl_access")
	const limit = 64 << 10 // the kernel's, for a list of names and for a value
	names, value, have := make([]byte, limit), make([]byte, limit), make([]byte, limit)
	size, err := unix.Listxattr(model, names)
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot list its extended attributes: %w", err)
	}
	for name := range strings.FieldsFuncSeq(string(names[:size]), func(r rune) bool { return r == 0 }) {
		if name == "security.ima" || name == "security.evm" {
			continue // digests of the old content
		}
		size, err := unix.Getxattr(model, name, value)
		if err == nil {
			// Setting even an equal SELinux label needs a permission that a confined user may lack.
			if n, missing := unix.Fgetxattr(fd, name, have); missing != nil || !bytes.Equal(have[:n], value[:size]) {
				err = unix.Fsetxattr(fd, name, value[:size], 0)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot keep its extended attribute %s: %w", name, err)
		}
	}
	return nil
}
