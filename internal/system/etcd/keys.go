package etcd

import "context"

// Write is one version of a key, as a member gives it and as its database holds it.
type Write struct {
	Key            string `proto:"1"`
	CreateRevision int64  `proto:"2"` // zero for a deletion
	Revision       int64  `proto:"3"`
	Value          string `proto:"5"`
}

type rangeRequest struct {
	Key          string `proto:"1"`
	End          string `proto:"2"`
	Revision     int64  `proto:"4"`
	Serializable bool   `proto:"7"`
	KeysOnly     bool   `proto:"8"`
	CountOnly    bool   `proto:"9"`
}

func (c Client) read(ctx context.Context, request rangeRequest) ([]Write, error) {
	var answer struct {
		Writes []Write `proto:"2"`
	}
	err := c.call(ctx, "KV/Range", request, &answer)
	return answer.Writes, err
}

// LastWrite returns a key as this member had it at a revision, or with 0 has it now. A key that is missing gives
// the zero value, and a revision that was compacted a [RefusalError]. It needs no quorum.
func (c Client) LastWrite(ctx context.Context, key string, revision int64) (Write, error) {
	writes, err := c.read(ctx, rangeRequest{Key: key, Revision: revision, Serializable: true})
	if len(writes) == 0 {
		return Write{}, err
	}
	return writes[0], err
}
