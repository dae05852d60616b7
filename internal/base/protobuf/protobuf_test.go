package protobuf

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

type item struct {
	Names []string `proto:"2"`
}

type sample struct {
	Count uint64 `proto:"1"`
	Items []item `proto:"3"`
	Flag  bool   `proto:"4"`
	Blob  []byte `proto:"5"`
	Delta int64  `proto:"16"`
}

const encoded = "\x08\x96\x01" + "\x1a\x06\x12\x01a\x12\x01b" + "\x1a\x00" + "\x20\x01" + "\x2a\x01\xff" +
	"\x80\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"

func TestAMessageHasTheBytesOfTheFormat(t *testing.T) {
	want := sample{150, []item{{[]string{"a", "b"}}, {}}, true, []byte{0xff}, -1}
	if got := string(Marshal(want)); got != encoded {
		t.Errorf("got %q", got)
	}
	const unknownFields = "\x30\x07" + "\x39abcdefgh" + "\x42\x01x" + "\x4dabcd"
	var got sample
	if err := Unmarshal([]byte(unknownFields+encoded), &got); err != nil || !cmp.Equal(want, got) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestADamagedMessageIsAnError(t *testing.T) {
	for _, damaged := range []string{"\x80", "\x08", "\x2a\x05a", "\x0b", "\x0a\x00", "\x18\x01", "\x1a\x01\x12"} {
		if err := Unmarshal([]byte(damaged), &sample{}); err == nil {
			t.Errorf("%q was read", damaged)
		}
	}
}
