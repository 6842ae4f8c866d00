// Package structure checks the shape of the Go source: its layers, the size of its types, its conditions
// and its skips.
package structure

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const modulePrefix = "memtrack/"

// A file is a parsed Go file. The checks need no types, so they cover the files of every platform.
type file struct {
	*ast.File
	// name is the path from the top of the module.
	name      string
	positions *token.FileSet
}

func (f file) folder() string { return path.Dir(f.name) }

func (f file) isTest() bool { return strings.HasSuffix(f.name, "_test.go") }

// imports maps the name under which the file knows each of the module's packages to that package's folder.
func (f file) imports() map[string]string {
	folders := map[string]string{}
	for _, spec := range f.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		folder, ours := strings.CutPrefix(imported, modulePrefix)
		switch {
		case !ours:
		case spec.Name == nil:
			folders[path.Base(folder)] = folder
		case spec.Name.Name == "_" || spec.Name.Name == ".":
			folders[folder] = folder // Several imports may share these two names.
		default:
			folders[spec.Name.Name] = folder
		}
	}
	return folders
}

func parse(t *testing.T, module fs.FS) (files []file) {
	positions := token.NewFileSet()
	require.NoError(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == ".git" || name == "build" || name == "dist" || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		text, err := fs.ReadFile(module, name)
		if err != nil {
			return err
		}
		tree, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		files = append(files, file{tree, name, positions})
		return err
	}))
	return files
}

// project returns every Go file of memtrack.
func project(t *testing.T) []file {
	files := parse(t, os.DirFS("../.."))
	require.Greater(t, len(files), 100)
	return files
}

// fixture returns the files of a made-up module. Each gets a package clause before its text.
func fixture(t *testing.T, texts map[string]string) []file {
	module := fstest.MapFS{}
	for name, text := range texts {
		module[name] = &fstest.MapFile{Data: []byte("package p\n" + text)}
	}
	return parse(t, module)
}

// requireNone fails the test with a line for each violation.
func requireNone(t *testing.T, violations []string) {
	t.Helper()
	require.Zero(t, len(violations), strings.Join(violations, "\n"))
}
