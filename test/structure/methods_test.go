package structure

import (
	"fmt"
	"go/ast"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const maxMethods = 30

// A typeName is a type's folder and name, such as "internal/model.Run".
type typeName string

// A typeIndex says what the module's types declare and embed.
type typeIndex struct {
	methods map[typeName][]string
	// embeds includes the type that an alias stands for.
	embeds map[typeName][]typeName
}

// resolve returns the type that an expression names, through any pointer and type arguments. The result is in no index
// if that type is not the module's.
func (f file) resolve(expression ast.Expr) typeName {
	switch e := expression.(type) {
	case *ast.Ident:
		return typeName(f.folder() + "." + e.Name)
	case *ast.SelectorExpr:
		return typeName(f.imports()[fmt.Sprint(e.X)] + "." + e.Sel.Name)
	case *ast.StarExpr:
		return f.resolve(e.X)
	case *ast.IndexExpr:
		return f.resolve(e.X)
	case *ast.IndexListExpr:
		return f.resolve(e.X)
	}
	return ""
}

func (index typeIndex) addFile(f file) {
	ast.Inspect(f.File, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv != nil {
				receiver := f.resolve(node.Recv.List[0].Type)
				index.methods[receiver] = append(index.methods[receiver], node.Name.Name)
			}
		case *ast.TypeSpec:
			index.addType(f, node)
		}
		return true
	})
}

func (index typeIndex) addType(f file, spec *ast.TypeSpec) {
	name := f.resolve(spec.Name)
	var embedded []typeName
	if spec.Assign.IsValid() {
		embedded = append(embedded, f.resolve(spec.Type))
	}
	switch definition := spec.Type.(type) {
	case *ast.StructType:
		for _, field := range definition.Fields.List {
			if field.Names == nil {
				embedded = append(embedded, f.resolve(field.Type))
			}
		}
	case *ast.InterfaceType:
		for _, field := range definition.Methods.List {
			if field.Names == nil {
				embedded = append(embedded, f.resolve(field.Type))
			} else {
				index.methods[name] = append(index.methods[name], field.Names[0].Name)
			}
		}
	}
	index.embeds[name] = append(index.embeds[name], embedded...)
}

// countMethods counts the distinct names of a type's own methods and of those that embedding promotes.
func (index typeIndex) countMethods(name typeName) int {
	methods := map[string]bool{}
	reached := []typeName{name}
	for i := 0; i < len(reached); i++ {
		for _, method := range index.methods[reached[i]] {
			methods[method] = true
		}
		for _, embedded := range index.embeds[reached[i]] {
			if !slices.Contains(reached, embedded) {
				reached = append(reached, embedded)
			}
		}
	}
	return len(methods)
}

func largeTypes(files []file, limit int) (violations []string) {
	index := typeIndex{methods: map[typeName][]string{}, embeds: map[typeName][]typeName{}}
	for _, f := range files {
		if !f.isTest() {
			index.addFile(f)
		}
	}
	for name := range index.embeds {
		if count := index.countMethods(name); count > limit {
			violations = append(violations, fmt.Sprintf("%s has %d methods", name, count))
		}
	}
	slices.Sort(violations)
	return violations
}

func TestNoTypeHasTooManyMethods(t *testing.T) { requireNone(t, largeTypes(project(t), maxMethods)) }

func TestTheMethodCheckCountsPromotedMethods(t *testing.T) {
	require.Equal(t, []string{
		"a.Own has 3 methods",
		"b.deep has 4 methods",
		"b.embedder has 3 methods",
		"b.face has 3 methods",
	}, largeTypes(fixture(t, map[string]string{
		"a/one.go": `type Own int; func (Own) A(); func (*Own) B()
			type Pair[T any] struct{}; func (Pair[T]) A(); func (*Pair[T]) b()`,
		"a/two.go": `func (o *Own) c()`,
		"b/b.go": `import (other "memtrack/a"; "sync")
			type alias = other.Pair[int]
			type embedder struct{ *alias; sync.Mutex }; func (embedder) C()
			type deep struct{ embedder; *deep }; func (deep) D()
			type shadower struct{ alias }; func (shadower) A()
			type holder struct{ field other.Own }
			type small interface{ A(); B() }
			type face interface{ small; C() }`,
	}), 2))
}
