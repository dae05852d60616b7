package etcd

import (
	"context"
	"encoding/json"
	"errors"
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
	body, err := c.open(ctx, "/v3/maintenance/snapshot", struct{}{}, 0)
	if err != nil {
		return err
	}
	defer body.Close()
	for messages := json.NewDecoder(body); ; stalled.Reset(snapshotSilence) {
		var message struct {
			Result struct{ Blob []byte }
			Error  *struct{ Message string }
		}
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the snapshot from %s broke off: %w", c.url, err)
		case message.Error != nil:
			return fmt.Errorf("the snapshot from %s broke off: %s", c.url, message.Error.Message)
		}
		if _, err := to.Write(message.Result.Blob); err != nil {
			return err
		}
	}
}
