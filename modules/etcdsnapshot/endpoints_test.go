package etcdsnapshot

import (
	"testing"

	"keelson/internal/fake/roletest"
)

func TestEndpointsAreReadAsEtcdctlReadsThem(t *testing.T) {
	given := args{Endpoints: []string{"a:2379", " https://b:2379/, http://me:secret@[::1]:2379", "https://c"}}
	for _, scheme := range []string{"http", "https"} {
		links, err := given.clientURLs()
		roletest.Expect(t, []string{scheme + "://a:2379", "https://b:2379", "http://[::1]:2379", "https://c"}, links)
		if err != nil {
			t.Error(err)
		}
		given.CACert = "ca.pem"
	}
}
