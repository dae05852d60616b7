package nodebootstrap

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"keelson/internal/system/kubeconfig"
)

// checkCredentials returns nil when a kubeconfig will work as bootstrap.kubeconfig, once the old files have gone.
func (s *state) checkCredentials(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	named, unusable := kubeconfig.CheckUsable(text, s.path(""))
	for _, file := range named {
		if !filepath.IsAbs(file) && s.IsMaster {
			return fmt.Errorf("%s names %s by a relative path, which its copy would not find. Nothing was changed. "+
				"Make its paths absolute, and run again", path, file)
		} else if !filepath.IsAbs(file) {
			file = s.path(file)
		}
		if gone := s.removalOnTheWayTo(file); gone != "" {
			return fmt.Errorf("There are no credentials to carry over: %s needs %s, which is about to go. "+
				"Nothing was changed. Give it files that lie elsewhere, and run again", path, gone)
		}
	}
	if unusable != nil {
		return fmt.Errorf("%s cannot be carried over, since %w. Nothing was changed. Mend it, or move it away so "+
			"that another is taken, and run again", path, unusable)
	}
	return nil
}

// removalOnTheWayTo returns the removal that would break a path, through any of its directories or links.
func (s *state) removalOnTheWayTo(path string) string {
	const mostLinks = 40 // the kernel's limit, which ends a loop
	pending := []string{path}
	for i := 0; i < len(pending) && i < mostLinks; i++ {
		// The path is not cleaned, since ".." after a link leads elsewhere.
		for end, letter := range pending[i] + "/" {
			if letter != '/' {
				continue
			}
			part := pending[i][:end]
			info, err := os.Lstat(part)
			if err != nil {
				continue
			}
			if at := slices.IndexFunc(s.removals(), func(gone string) bool { return isFile(gone, info) }); at >= 0 {
				return s.removals()[at]
			}
			if target, err := os.Readlink(part); err == nil && filepath.IsAbs(target) {
				pending = append(pending, target)
			} else if err == nil {
				dir, _ := filepath.Split(part)
				pending = append(pending, dir+target)
			}
		}
	}
	return ""
}

func isFile(path string, wanted fs.FileInfo) bool {
	info, err := os.Lstat(path)
	return err == nil && os.SameFile(info, wanted)
}
