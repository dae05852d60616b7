package etcd

import (
	"context"
	"fmt"
	"io"
	"time"
)

// snapshotSilence ends a stream that has stalled. The whole may take any time, since a database can have gigabytes.
const snapshotSilence = 30 * time.Second

// Snapshot writes the member's database, and after it the SHA-256 that the member computed. It needs no quorum.
func (c Client) Snapshot(ctx context.Context, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(snapshotSilence, func() { cancel(fmt.Errorf("nothing came for %s", snapshotSilence)) })
	defer stalled.Stop()
	return c.stream(ctx, "Maintenance/Snapshot", struct{}{}, func(message []byte) error {
		stalled.Reset(snapshotSilence)
		var part struct {
			Blob []byte `proto:"3"`
		}
		if err := c.decode(message, &part); err != nil {
			return err
		}
		_, err := to.Write(part.Blob)
		return err
	})
}
