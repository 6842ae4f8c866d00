package sweep

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"memtrack/internal/model"
)

func TestWhichCodeIsATest(t *testing.T) {
	const library = "/work/test/project/src/array.c"
	for _, c := range []struct {
		function, file, called string
		isTest                 bool
	}{
		{"test_parse", library, library, true},
		{"Array_Grows_Test::TestBody()", library, library, true},
		{"CATCH2_INTERNAL_TEST_0()", library, library, true},
		{"grows", "/work/test/project/tests/array.c", library, true},
		{"grows", "/work/test/project/src/array_test.c", library, true},
		{"grows", "/work/test/project/xmltest.cpp", library, true},
		{"grows", "/work/test/project/tests/array.c", "/work/test/project/tests/../src/array.c", true},
		{"grows", "/work/test/project/src/list.c", library, false},
		{"grows", "/work/one_test.c", "/work/one_test.c", false},
		{"grows", "/work/test/project/tests/../src/list.c", library, false},
		{"find_latest", "/work/latest/list.c", "/work/src/array.c", false},
		{"load(TestData const&)", library, library, false},
	} {
		caller, callee := model.Frame{Function: c.function, File: c.file}, model.Frame{Function: "add", File: c.called}
		stack := []model.Frame{{Function: "malloc", Module: "libmemtrack.so"}, callee, caller}
		assert.Equal(t, c.isTest, stackPair{stack, stack}.isTest(caller), "%+v", c)
	}
}

func TestAFunctionThatOnlyEndsInTestMustCallOtherCode(t *testing.T) {
	for function, isTest := range map[string]bool{"hit_test": false, "test_hit": true, "Scene_Hits_Test::TestBody()": true} {
		caller := model.Frame{Function: function, File: "/work/scene.c"}
		stack := []model.Frame{{Function: "malloc", Module: "libmemtrack.so"}, caller}
		assert.Equal(t, isTest, stackPair{stack, stack}.isTest(caller), function)
	}
}
