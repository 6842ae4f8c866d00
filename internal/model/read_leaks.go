package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
)

// A leakList reads the leaks of a saved report one at a time. They are nearly all of a large report, whose text is
// several times the size of the data.
type leakList struct {
	list []Leak
	// damage is the first leak's error. Reading goes on after it, since a later version would explain it better.
	damage error
	// names has one copy of each string that the frames have.
	names map[string]string
}

// takeFrom reads a JSON object, keeps its leaks, and returns an object of its other fields.
func (l *leakList) takeFrom(decoder *json.Decoder) (json.RawMessage, error) {
	others := map[string]json.RawMessage{}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		key, err = decoder.Token()
		if name, _ := key.(string); name == "leaks" {
			err = l.read(decoder)
		} else if err == nil {
			var value json.RawMessage
			err = decoder.Decode(&value)
			others[name] = value
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(others)
}

// read reads the value of the field "leaks". It returns an error only if the decoder cannot go on.
func (l *leakList) read(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('[') {
		return l.refuse(decoder, opening)
	}
	l.list, l.names = []Leak{}, map[string]string{}
	for decoder.More() {
		var element leakElement
		if err := decoder.Decode(&element); err != nil {
			return err
		}
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](element.damage); ok {
			mistyped.Field = strings.TrimSuffix("leaks."+mistyped.Field, ".")
		}
		l.damage = cmp.Or(l.damage, element.damage)
		if l.damage == nil {
			element.leak.Stack = l.compact(element.leak.Stack)
			l.list = append(l.list, element.leak)
		}
	}
	_, err = decoder.Token()
	return err
}

// refuse skips a value that is not a list, of which the first token has been read.
func (l *leakList) refuse(decoder *json.Decoder, first json.Token) (err error) {
	kind := "object"
	switch first.(type) {
	case string:
		kind = "string"
	case float64:
		kind = "number"
	case bool:
		kind = "bool"
	}
	l.damage = &json.UnmarshalTypeError{Value: kind, Field: "leaks", Type: reflect.TypeFor[[]Leak]()}
	if kind != "object" {
		return nil
	}
	for err == nil && decoder.More() {
		_, err = decoder.Token()
		err = cmp.Or(err, decoder.Decode(new(json.RawMessage)))
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}

// A leakElement keeps an error in a leak's values apart from one in the document's syntax.
type leakElement struct {
	leak   Leak
	damage error
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *leakElement) UnmarshalJSON(data []byte) error {
	e.damage = json.Unmarshal(data, &e.leak)
	return nil
}

// compact returns a stack without spare capacity, whose strings are shared with the other stacks.
func (l *leakList) compact(stack []Frame) []Frame {
	for i := range stack {
		for _, name := range [...]*string{&stack[i].Function, &stack[i].LinkageName, &stack[i].File, &stack[i].Module} {
			if known, ok := l.names[*name]; ok {
				*name = known
			} else {
				l.names[*name] = *name
			}
		}
	}
	return slices.Clone(stack)
}
