package etcdrestore

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"go.etcd.io/bbolt"

	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcdhost"
)

const (
	quotaSetting = "ETCD_QUOTA_BACKEND_BYTES"
	defaultQuota = 2 << 30
)

// quota returns the smallest of the members', since one member's alarm stops the writes of all.
func (r *Request) quota() int64 {
	smallest := int64(math.MaxInt64)
	for _, host := range r.Members {
		switch quota, _ := strconv.ParseInt(host.Settings[quotaSetting], 0, 64); {
		case host.Settings == nil || quota < 0: // it will be like another member, or has no limit
		case quota == 0:
			smallest = min(smallest, defaultQuota)
		default:
			smallest = min(smallest, quota)
		}
	}
	return smallest
}

func isTight(size, quota int64) bool { return size > quota-quota/5 }

// room returns how much of a member's disk the staging takes. Defragmenting makes a further copy of the live data.
func (r *Request) room() int64 {
	if isTight(r.Snapshot.Size, r.quota()) {
		return r.Snapshot.Size + min(r.Snapshot.Size, 2*r.Snapshot.LiveBytes)
	}
	return r.Snapshot.Size
}

// checkFits leaves a twentieth of the quota for the API servers' first writes.
func checkFits(size, quota int64) error {
	if size <= quota-quota/20 {
		return nil
	}
	return fmt.Errorf("the snapshot's data takes %.1f MiB even without its history, and etcd's quota is %.1f MiB, so it "+
		"would take no writes: raise --quota-backend-bytes or %s on every member", float64(size)/(1<<20),
		float64(quota)/(1<<20), quotaSetting)
}

func databaseOf(settings etcdhost.Settings) string {
	return filepath.Join(settings[etcdhost.DataDir], "member/snap/db")
}

// makeWritable prepares restored data to take writes. Its alarms are of members that are gone, and the quota counts
// the file, which stays as large as it was when etcd compacts it.
func makeWritable(path string, quota int64) error {
	file, err := bbolt.Open(path, 0o600, &bbolt.Options{FreelistType: bbolt.FreelistMapType, NoFreelistSync: true})
	if err != nil {
		return err
	}
	defer file.Close()
	mustShrink := false
	err = file.Update(func(tx *bbolt.Tx) error {
		mustShrink = isTight(tx.Size(), quota)
		if tx.Bucket([]byte("alarm")) == nil {
			return nil
		}
		return tx.DeleteBucket([]byte("alarm")) // etcd makes it again
	})
	if err != nil || !mustShrink {
		return err
	}
	if err := dropHistory(file); err != nil {
		return err
	}
	size, err := defragment(file)
	return errors.Join(err, checkFits(size, quota))
}

// dropHistory does what etcd would do at its start, since a restore marks its revision as compacted.
func dropHistory(file *bbolt.DB) error {
	var stale [][]byte
	err := file.View(func(tx *bbolt.Tx) error {
		database, kept := etcdsnapshot.Database{Tx: tx}, map[string]bool{}
		live, err := liveWrites(database)
		if err != nil {
			return err
		}
		for _, last := range live {
			kept[string(last.stamp)] = true
		}
		return database.Writes().ForEach(func(stamp, _ []byte) error {
			if !kept[string(stamp)] {
				stale = append(stale, bytes.Clone(stamp))
			}
			return nil
		})
	})
	for batch := range slices.Chunk(stale, 1000) { // a transaction holds every page that it changes in memory
		if err != nil {
			break
		}
		err = file.Update(func(tx *bbolt.Tx) (err error) {
			for _, stamp := range batch {
				err = errors.Join(err, etcdsnapshot.Database{Tx: tx}.Writes().Delete(stamp))
			}
			return err
		})
	}
	return err
}

// defragment replaces the file by a copy that has no free pages, and returns the size that etcd will count.
func defragment(file *bbolt.DB) (size int64, err error) {
	copied, err := bbolt.Open(file.Path()+".small", 0o600, nil)
	if err != nil {
		return 0, err
	}
	defer copied.Close()
	if err := bbolt.Compact(copied, file, 16<<20); err != nil {
		return 0, fmt.Errorf("cannot make the restored data fit etcd's quota: %w", err)
	}
	err = copied.View(func(tx *bbolt.Tx) error {
		size = tx.Size()
		return nil
	})
	return size, errors.Join(err, os.Rename(copied.Path(), file.Path()))
}
