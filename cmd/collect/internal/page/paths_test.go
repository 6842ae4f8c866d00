package page

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABriefNameTellsAFileFromTheOthers(t *testing.T) {
	want := map[string]string{
		"/src/main.c": "main.c", "/src/net/util.c": "net/util.c", "/src/db/util.c": "src/db/util.c",
		"/lib/db/util.c": "lib/db/util.c", "util.c": "util.c", "/util.c": "/util.c",
	}
	files := make(fileSet)
	for file := range want {
		files[file] = true
	}
	require.Equal(t, want, briefNames(files))
}

func TestFilesArePairedAcrossCheckouts(t *testing.T) {
	before := fileSet{"/v1/util.c": true, "/v1/db/util.c": true, "/v1/gone.c": true, "/usr/include/a.h": true}
	after := fileSet{"/work/v2/util.c": true, "/work/v2/db/util.c": true, "/work/v2/added.c": true, "/usr/include/a.h": true}
	require.Equal(t, map[string]string{
		"/v1/util.c": "/work/v2/util.c", "/v1/db/util.c": "/work/v2/db/util.c", "/usr/include/a.h": "/usr/include/a.h",
	}, pairFiles(before, after))
}
