package model

import (
	"bytes"
	"encoding/json"

	"memtrack/internal/base/lists"
)

// The JSON field "blame" is worked out as a finding is written. It depends on marks that the policy sets late, and a
// report that was saved without it gets it too.

// MarshalJSON implements [json.Marshaler].
func (l *Leak) MarshalJSON() ([]byte, error) { return marshal(l.JSONWith(l.Stack)) }

// JSONWith returns a value that has the leak's JSON form, but with other frames in the field "stack". It is for a
// writer that encodes the frames by itself.
func (l *Leak) JSONWith(stack []Frame) any {
	type fields Leak
	form := &struct {
		fields
		blamed
	}{fields(*l), blamedAt(Blame{}.Frame(l.Stack))}
	form.Stack = stack
	return form
}

// MarshalJSON implements [json.Marshaler].
func (g *Growth) MarshalJSON() ([]byte, error) {
	type fields Growth
	return marshal(struct {
		*fields
		blamed
	}{(*fields)(g), blamedAt(Blame{}.Frame(g.Stack))})
}

// MarshalJSON implements [json.Marshaler].
func (l *Loss) MarshalJSON() ([]byte, error) {
	type fields Loss
	return marshal(struct {
		*fields
		blamed
	}{(*fields)(l), blamedAt(l.Blamed(nil))})
}

// MarshalJSON implements [json.Marshaler].
func (d *Defect) MarshalJSON() ([]byte, error) {
	type fields Defect
	form := fields(*d)
	form.Stack = lists.NotNil(d.Stack)
	return marshal(struct {
		*fields
		blamed
	}{&form, blamedAt(Blame{}.Call(d.Stack))})
}

// MarshalJSON implements [json.Marshaler].
func (i *Injection) MarshalJSON() ([]byte, error) {
	type fields Injection
	form := fields(*i)
	form.Stack = lists.NotNil(i.Stack)
	return marshal(struct {
		*fields
		blamed
	}{&form, blamedAt(Blame{}.Frame(i.Stack))})
}

type blamed struct {
	Blame *int `json:"blame,omitempty"`
}

// blamedAt leaves the field out for a negative index, which means that there is no stack.
func blamedAt(index int) blamed {
	if index < 0 {
		return blamed{}
	}
	return blamed{&index}
}

// marshal leaves the characters of HTML as they are. The outer encoder escapes them if it is set to.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}
