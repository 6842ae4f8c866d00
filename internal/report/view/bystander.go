package view

import (
	"slices"
	"strings"

	"memtrack/internal/model"
)

// holderKey is equal for the spellings of one holder. All elements of an array are one, and a pointer may have been
// taken for an array in one place and not in another.
func holderKey(loss *model.Loss) string {
	parts := strings.Split(loss.Holder, "[")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimLeft(parts[i], "0123456789")
	}
	holder := strings.ReplaceAll(strings.Join(parts, "["), "[].", "->")
	if target, ok := strings.CutPrefix(holder, "*"); ok {
		return target + "[]"
	}
	return holder
}

// isBystander reports whether the last holder of a placed leak may hold blocks for any code, so that different mistakes
// can end in it.
func isBystander(leak *model.Leak) bool {
	loss, holder, function := leak.LostAt, holderKey(leak.LostAt), Marked(leak).Function
	isIn := func(stack []model.Frame) bool {
		return slices.ContainsFunc(stack, func(f model.Frame) bool { return f.Function == function })
	}
	// A holder that has given up its reference is not at fault.
	if r := loss.References; r != nil {
		if len(r.Changes) == 0 {
			return true
		}
		if last := r.Changes[len(r.Changes)-1]; last.To < last.From && isIn(last.Stack) {
			return true
		}
	}
	members := strings.Count(holder, "->") + strings.Count(holder, ".") + strings.Count(holder, "::")
	name, _, _ := strings.Cut(function, "(")
	switch {
	case holder == "", isGenericMember(holder):
		return true
	case members == 0: // A function that had no part in the allocation may have borrowed the block.
		return !isIn(leak.Stack)
	case members == 1 && strings.HasPrefix(holder, "this->"):
		return strings.Contains(name, "<")
	}
	return members == 1 && strings.HasSuffix(holder, "[]")
}

// isGenericMember reports whether a holder's last member has a name that a container for any type gives its contents.
func isGenericMember(holder string) bool {
	at := strings.LastIndexAny(holder, ".>:")
	name := strings.Trim(strings.TrimPrefix(strings.ToLower(holder[at+1:]), "m_"), "_[]")
	return at >= 0 && slices.ContainsFunc([]string{
		"data", "val", "value", "key", "item", "elem", "element", "entry", "entries", "slot", "ptr", "pointer", "obj",
		"object", "payload", "arg", "first", "second",
	}, func(generic string) bool { return name == generic || name == generic+"s" })
}
