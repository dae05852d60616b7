package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"keelson/internal/base/retry"
)

// firstPageSize keeps most answers well under [maxResponse]. A Node that lists its images is about 15 KiB.
const firstPageSize = 200

var errTooLong = errors.New("its answer is too long")

// list reads a collection in pages, which shrink when their objects are large.
func list[T any](ctx context.Context, c *client, path string, query url.Values) (items []T, err error) {
	type page struct {
		Metadata struct{ Continue string }
		Items    []T
	}
	for size := firstPageSize; ; {
		query.Set("limit", strconv.Itoa(size))
		got, err := get[page](ctx, c, path+"?"+query.Encode())
		switch {
		case errors.Is(err, errTooLong) && size > 1:
			size = max(1, size/4)
			continue
		case errors.Is(err, &StatusError{Code: http.StatusGone}): // etcd was compacted between two pages
			return nil, retry.Transient(err)
		case err != nil:
			return nil, err
		}
		if items = append(items, got.Items...); got.Metadata.Continue == "" {
			return items, nil
		}
		query.Set("continue", got.Metadata.Continue)
	}
}
