// Package protobuf turns structs into protocol buffers and back, as far as etcd's messages need it.
//
// A field's tag gives its number, as in `proto:"1"`. It is a bool, an int64, a uint64, a string, a []byte, a struct,
// or a slice of strings or structs. The usual library would add megabytes to what every host is sent.
package protobuf

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
)

// The wire types.
const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5

var errMalformed = errors.New("it is not the protocol buffer that was expected")

// Marshal encodes a struct.
func Marshal(message any) []byte { return appendStruct(nil, reflect.ValueOf(message)) }

func appendStruct(out []byte, message reflect.Value) []byte {
	for field, value := range message.Fields() {
		if number, err := strconv.ParseUint(field.Tag.Get("proto"), 10, 32); err == nil && !value.IsZero() {
			out = appendField(out, number, value)
		}
	}
	return out
}

func appendField(out []byte, number uint64, value reflect.Value) []byte {
	appendNumber := func(n uint64) []byte {
		return binary.AppendUvarint(binary.AppendUvarint(out, number<<3|varint), n)
	}
	appendBytes := func(content []byte) []byte {
		out = binary.AppendUvarint(binary.AppendUvarint(out, number<<3|delimited), uint64(len(content)))
		return append(out, content...)
	}
	switch {
	case value.Kind() == reflect.Bool:
		return appendNumber(1) // false is left out
	case value.CanInt():
		return appendNumber(uint64(value.Int()))
	case value.CanUint():
		return appendNumber(value.Uint())
	case value.Kind() == reflect.String:
		return appendBytes([]byte(value.String()))
	case value.Kind() == reflect.Struct:
		return appendBytes(appendStruct(nil, value))
	case isBytes(value):
		return appendBytes(value.Bytes())
	}
	for _, item := range value.Seq2() {
		out = appendField(out, number, item)
	}
	return out
}

func isBytes(value reflect.Value) bool { return value.Type() == reflect.TypeFor[[]byte]() }

// Unmarshal decodes into a pointer to a struct, and skips the fields that it lacks. A []byte shares data's memory.
func Unmarshal(data []byte, message any) error {
	return readStruct(data, reflect.ValueOf(message).Elem())
}

// wireField is one field as it was sent. It has either a number or content.
type wireField struct {
	tag     string
	kind    uint64
	number  uint64
	content []byte
}

func readStruct(data []byte, message reflect.Value) (err error) {
	for len(data) > 0 {
		var sent wireField
		if sent, data, err = cutField(data); err != nil {
			return err
		}
		for i := range message.NumField() {
			if message.Type().Field(i).Tag.Get("proto") != sent.tag {
				continue
			}
			if err := sent.store(message.Field(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func cutField(data []byte) (field wireField, rest []byte, err error) {
	key, width := binary.Uvarint(data)
	if width <= 0 {
		return field, nil, errMalformed
	}
	field.tag, field.kind, data = strconv.FormatUint(key>>3, 10), key&7, data[width:]
	var length uint64
	switch field.kind {
	case varint, delimited:
		if field.number, width = binary.Uvarint(data); width <= 0 {
			return field, nil, errMalformed
		}
		if data = data[width:]; field.kind == delimited {
			length = field.number
		}
	case fixed64:
		length = 8
	case fixed32:
		length = 4
	default:
		return field, nil, errMalformed
	}
	if length > uint64(len(data)) {
		return field, nil, errMalformed
	}
	field.content = data[:length:length]
	return field, data[length:], nil
}

func (f wireField) store(value reflect.Value) error {
	isNumber := value.Kind() == reflect.Bool || value.CanInt() || value.CanUint()
	switch {
	case isNumber && f.kind != varint, !isNumber && f.kind != delimited:
		return errMalformed
	case value.Kind() == reflect.Bool:
		value.SetBool(f.number != 0)
	case value.CanInt():
		value.SetInt(int64(f.number))
	case value.CanUint():
		value.SetUint(f.number)
	case value.Kind() == reflect.String:
		value.SetString(string(f.content))
	case value.Kind() == reflect.Struct:
		return readStruct(f.content, value)
	case isBytes(value):
		value.SetBytes(f.content)
	default:
		value.Set(reflect.Append(value, reflect.Zero(value.Type().Elem())))
		return f.store(value.Index(value.Len() - 1))
	}
	return nil
}
