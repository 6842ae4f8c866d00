package rig

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

var reportSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(Repository("docs", "report.schema.json"))
})

// ReadReport reads a JSON report, or returns nil if there is no such file. It checks a report of under 1 MiB
// against the published schema.
func ReadReport(t testing.TB, path string) *model.Run {
	t.Helper()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	require.NoError(t, err)
	run, err := model.Read(bytes.NewReader(data))
	require.NoError(t, err)
	if len(data) < 1<<20 {
		schema, err := reportSchema()
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		require.NoError(t, schema.Validate(value))
	}
	return run
}
