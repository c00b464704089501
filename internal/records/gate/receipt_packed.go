package gate

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/klauspost/compress/zstd"
)

// A receipt whose entry has more than packAbove bytes is stored as a [packedReceipt], whose format is packedFormat.
const packAbove, packedFormat = 1 << 20, 3

// A packedReceipt is a receipt without the text of its sealed entry, a line break, and that text, all compressed.
// The text stands apart so that it is not scanned as JSON on its way.
type packedReceipt struct {
	Format int    `json:"format"`
	Packed []byte `json:"packed"`
}

// marshal returns the payload for a receipt.
func (r receipt) marshal() ([]byte, error) {
	var text []byte
	if sealed := r.Entry.Sealed; sealed != nil && len(sealed.Text) > packAbove {
		text = sealed.Text
		r.Entry.Sealed = new(*sealed)
		r.Entry.Sealed.Text = nil
	}
	rest, err := json.Marshal(r)
	if err != nil || len(rest)+len(text) <= packAbove {
		return rest, err
	}
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	_, restErr := w.Write(append(rest, '\n'))
	_, textErr := w.Write(text)
	if err := errors.Join(restErr, textErr, w.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(packedReceipt{packedFormat, packed.Bytes()})
}

func unpackReceipt(packed []byte) (*receipt, error) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	whole, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return nil, err
	}
	rest, text, _ := bytes.Cut(whole, []byte("\n"))
	r, err := decodeReceipt(rest)
	if err == nil && len(text) > 0 && r.Entry.Sealed != nil {
		r.Entry.Sealed.Text = text
	}
	return r, err
}
