package etcdrestore

import (
	"path/filepath"

	"keelson/internal/engine/journal"
	"keelson/internal/system/etcdhost"
)

// Intent is what every member restores. Members form one cluster only when theirs are equal.
type Intent struct {
	Checksum       string `json:"checksum"` // of the snapshot
	InitialCluster string `json:"initial_cluster"`
	// Token gives the cluster and its members new IDs, so that an old member which comes back is refused.
	Token string `json:"token"`
	Bump  int64  `json:"bump"` // what is added to the snapshot's revision
}

// Journal lies in each member's data directory, from the moment that the restored data lies there too.
type Journal struct {
	Version int `json:"version"`
	Intent
	ClusterID uint64 `json:"cluster_id,string"` // of the restored data
	Finished  bool   `json:"finished"`
	Path      string `json:"path,omitempty"` // of the snapshot, as the user gave it
	// Earlier is the finished restore whose data was in place when this one was staged.
	Earlier *Journal `json:"earlier,omitempty"`
}

const journalVersion = 1

func journalPath(settings etcdhost.Settings) string {
	return filepath.Join(settings[etcdhost.DataDir], "keelson-restore.json")
}

// stagingDir holds the restored data until the old members have stopped.
func stagingDir(settings etcdhost.Settings) string {
	return filepath.Join(settings[etcdhost.DataDir], "keelson-restored")
}

func readJournal(settings etcdhost.Settings) (*Journal, error) {
	return journal.Read(journalPath(settings), func(j Journal) bool { return j.Version == journalVersion }, "remove it")
}

func (j Journal) write(settings etcdhost.Settings) error {
	j.Version = journalVersion
	return journal.Write(journalPath(settings), j)
}

// isStaged reports whether data waits beside the old, and the journal says that it is whole.
func (j *Journal) isStaged(settings etcdhost.Settings) (bool, error) {
	data, err := etcdhost.Settings{etcdhost.DataDir: stagingDir(settings)}.ReadData()
	return j != nil && data.ClusterID == j.ClusterID, err
}

// lastFinished returns the journal of the last restore that came to its end, if any did.
func (j *Journal) lastFinished() *Journal {
	if j == nil || j.Finished {
		return j
	}
	return j.Earlier
}
