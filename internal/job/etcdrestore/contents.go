package etcdrestore

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/pki"
	"keelson/internal/base/protobuf"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
)

// Snapshot is a verified file, and what it says of the cluster that it was taken from. It holds no secret.
type Snapshot struct {
	etcdsnapshot.File
	IsGone bool // only a journal remembers it, and nothing below is known

	Peers           []etcd.Member
	LiveBytes       int64 // of the keys' last values
	HoldsKubernetes bool
	Authorities     []string // the keys of the CAs that Kubernetes published, unless it encrypts ConfigMaps
	Secrets         []SecretSample
}

// ReadSnapshot verifies a file, and reads what a restore has to know of it.
func ReadSnapshot(path string) (*Snapshot, error) {
	file, err := etcdsnapshot.Verify(path)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{File: file}
	return snapshot, etcdsnapshot.ReadDatabase(path, snapshot.read)
}

func (s *Snapshot) read(database etcdsnapshot.Database) error {
	s.Peers = peersIn(database)
	live, err := liveWrites(database)
	if err != nil {
		return err
	}
	var secrets []version
	for key, last := range live {
		if s.LiveBytes += int64(len(last.Key) + len(last.Value)); strings.HasPrefix(key, "/registry/secrets/") {
			secrets = append(secrets, last)
		}
	}
	slices.SortFunc(secrets, func(a, b version) int { return bytes.Compare(a.stamp, b.stamp) })
	s.Secrets = samplesOf(secrets)
	s.HoldsKubernetes = slices.ContainsFunc(slices.Collect(maps.Keys(live)), func(key string) bool {
		return strings.HasSuffix(key, "/namespaces/kube-system") // under any --etcd-prefix
	})
	configMap := live["/registry/configmaps/kube-system/kube-root-ca.crt"].Value
	if start := bytes.Index(configMap, []byte("-----BEGIN")); start >= 0 {
		s.Authorities = authoritiesIn(configMap[start:])
	}
	return nil
}

func authoritiesIn(bundle []byte) (keys []string) {
	certificates, _ := pki.Decode(bundle)
	for _, certificate := range pki.Parse(certificates) {
		keys = append(keys, pki.KeyIDOf(certificate))
	}
	return keys
}

// version is one write of a key. Its slices are the database's own, and end with the reading.
type version struct {
	Key   []byte `proto:"1"`
	Value []byte `proto:"5"`
	stamp []byte // its revision, under which the database has it
}

// liveWrites returns the last version of each key that is not deleted.
func liveWrites(database etcdsnapshot.Database) (map[string]version, error) {
	if database.Writes() == nil {
		return nil, errors.New("the snapshot has no keys of etcd's: use another")
	}
	const deletionsStamp = 18 // it has one byte more than a revision
	live := map[string]version{}
	return live, database.Writes().ForEach(func(stamp, encoded []byte) error {
		one := version{stamp: stamp}
		err := protobuf.Unmarshal(encoded, &one)
		if live[string(one.Key)] = one; len(stamp) == deletionsStamp {
			delete(live, string(one.Key))
		}
		return err
	})
}

func peersIn(database etcdsnapshot.Database) (peers []etcd.Member) {
	if members := database.Bucket([]byte("members")); members != nil {
		cursor := members.Cursor()
		for _, text := cursor.First(); text != nil; _, text = cursor.Next() {
			var member struct {
				ID                   uint64
				Name                 string
				PeerURLs, ClientURLs []string
			}
			if json.Unmarshal(text, &member) == nil {
				peers = append(peers, etcd.Member{
					ID: member.ID, Name: member.Name, PeerURLs: member.PeerURLs, ClientURLs: member.ClientURLs,
				})
			}
		}
	}
	return peers
}
