package etcdsnapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"keelson/internal/base/lazy"
	"keelson/internal/base/protobuf"
	"keelson/internal/system/etcd"
)

// routineName gives the prefix and the time of a snapshot that no other job took.
var routineName = lazy.Regexp(`^(keelson-.*-)(\d{8}T\d{6}Z)-r\d+\.db$`)

// routineWhere returns some of the snapshots that no other job took. A host's oldest comes first.
func (f Folder) routineWhere(matches func(isOwn bool, taken string) bool) []string {
	entries, _ := os.ReadDir(f.Dir) // a missing directory has none
	paths := []string{}
	for _, entry := range entries {
		name := routineName().FindStringSubmatch(entry.Name())
		if entry.Type().IsRegular() && name != nil && matches(name[1] == f.prefix(), name[2]) {
			paths = append(paths, filepath.Join(f.Dir, entry.Name()))
		}
	}
	return paths
}

// routine returns all of this host's own.
func (f Folder) routine() []string {
	return f.routineWhere(func(isOwn bool, _ string) bool { return isOwn })
}

// Surplus returns this host's own snapshots that are too many once another is taken now. To keep 0 is to keep all.
func (f Folder) Surplus(now time.Time, keep int) []string {
	if keep == 0 {
		return []string{}
	}
	older := f.routineWhere(func(isOwn bool, taken string) bool { return isOwn && taken <= stamp(now) })
	return slices.Clip(older[:max(0, len(older)-(keep-1))])
}

// Uncounted returns the snapshots that [Folder.Surplus] passes over, though no other job took them.
func (f Folder) Uncounted(now time.Time) (ofOtherHosts, ofTheFuture []string) {
	return f.routineWhere(func(isOwn bool, _ string) bool { return !isOwn }),
		f.routineWhere(func(isOwn bool, taken string) bool { return isOwn && taken > stamp(now) })
}

// Prune removes a snapshot for as long as the one that takes its place is there. Another run may have been quicker.
func Prune(path, successor string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || path == successor {
		return nil
	}
	if _, err := os.Stat(successor); err != nil {
		return fmt.Errorf("%s was not removed, since the new snapshot is gone: run again: %w", path, err)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Furthest returns the one of this host's own snapshots that has the highest revision, or nothing.
func (f Folder) Furthest() (furthest string) {
	for _, path := range f.routine() {
		if revisionOf(path) >= revisionOf(furthest) {
			furthest = path
		}
	}
	return furthest
}

// ErrNotCompared says nothing against etcd's data.
var ErrNotCompared = errors.New("etcd could not be compared")

// CheckContinued returns nil when a member's data goes on from the snapshots in the folder. It reads the revisions
// in all their names, also of those on other hosts, and the data of the newest and of those that are to be removed.
//
// The cluster's ID tells nothing: an etcd that starts on an empty disk has the old one, and a restore gives a new one.
func (f Folder) CheckContinued(ctx context.Context, source Source, surplus, elsewhere []string) error {
	all := f.routine()
	for _, path := range slices.Backward(slices.Concat(elsewhere, all)) {
		if revisionOf(path) > source.Status.Revision {
			return fmt.Errorf("etcd is at revision %d, and was at %d when %s was taken",
				source.Status.Revision, revisionOf(path), path)
		}
	}
	for i, path := range all {
		if i < len(all)-1 && !slices.Contains(surplus, path) {
			continue
		}
		if continues, err := continuesFrom(ctx, source.Client, path); err != nil {
			return fmt.Errorf("%w with %s: %w", ErrNotCompared, path, err)
		} else if !continues {
			return fmt.Errorf("etcd lacks the oldest keys of %s, so it is taken for another cluster", path)
		}
	}
	return nil
}

func revisionOf(path string) (revision int64) {
	if found := revisionInName().FindStringSubmatch(path); found != nil {
		revision, _ = strconv.ParseInt(found[2], 10, 64) // it is digits
	}
	return revision
}

// continuesFrom asks the member for a snapshot's oldest keys. A key keeps the revision that created it, also through
// a restore, and Kubernetes never deletes its first objects.
func continuesFrom(ctx context.Context, member etcd.Client, path string) (bool, error) {
	witnesses, err := oldestKeys(path)
	if err != nil || len(witnesses) == 0 {
		return true, err
	}
	lead := 0 // of the keys that agree over those that do not
	for _, then := range witnesses {
		now, err := member.LastWrite(ctx, then.Key, 0)
		if err == nil && now.Revision > then.Revision { // until it is compacted, the very write can be compared
			if earlier, err := member.LastWrite(ctx, then.Key, then.Revision); err == nil {
				now = earlier
			}
		}
		switch {
		case err != nil:
			return false, err
		case now.Key == "" || now.CreateRevision > revisionOf(path): // it may have been deleted since
		case now == then || now.CreateRevision == then.CreateRevision && now.Revision != then.Revision:
			lead++
		default:
			lead--
		}
	}
	return lead > 0, nil
}

// oldestKeys returns none for a damaged file, which is worth no keeping.
func oldestKeys(path string) (oldest []etcd.Write, err error) {
	const mostKeys, mostWrites = 16, 1000
	if _, err := Verify(path); err != nil {
		if _, isUnread := errors.AsType[*fs.PathError](err); isUnread {
			return nil, err
		}
		return nil, nil
	}
	err = ReadDatabase(path, func(database Database) error {
		writes := database.Writes() // in the order of their revisions
		if writes == nil {
			return nil
		}
		cursor := writes.Cursor()
		_, encoded := cursor.First()
		for read := 0; encoded != nil && read < mostWrites && len(oldest) < mostKeys; read++ {
			var write etcd.Write
			if err := protobuf.Unmarshal(encoded, &write); err != nil {
				return err
			}
			oldest = slices.DeleteFunc(oldest, func(earlier etcd.Write) bool { return earlier.Key == write.Key })
			if write.CreateRevision != 0 {
				oldest = append(oldest, write)
			}
			_, encoded = cursor.Next()
		}
		return nil
	})
	return oldest, err
}
