package holders

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestParseSubject(t *testing.T) {
	subject, err := ParseSubject("0X55Ab")
	require.NoError(t, err)
	require.Equal(t, Subject{Address: new(uint64(0x55ab))}, subject)
	subject, err = ParseSubject("beef")
	require.NoError(t, err)
	require.Equal(t, Subject{Function: "beef"}, subject)
	for _, text := range []string{"0x", "0xg", "1234", "0x10000000000000000"} {
		_, err = ParseSubject(text)
		require.ErrorContains(t, err, "neither a function nor an address")
	}
}

func TestAFunctionGoesBySeveralNames(t *testing.T) {
	stack := []model.Frame{
		{Function: "void shop::Cart<int>::add<char>(char const*, int) const", LinkageName: "_ZNK4shop4CartIiE3addIcEEvPKci"},
		{Function: "shop::(anonymous namespace)::load()", LinkageName: "_ZN4shop12_GLOBAL__N_14loadEv"},
		{Function: "shop::Key::operator()(int)"},
		{Function: "entry_new", Inlined: true},
		{},
	}
	for name, want := range map[string]bool{
		"add": true, "Cart::add": true, "shop::Cart::add": true, "shop::Cart<int>::add": true, "::shop::Cart::add": true,
		"add<char>(char const*, int) const": true, "_ZNK4shop4CartIiE3addIcEEvPKci": true,
		"load": true, "load()": true, "shop::load": true, "Key::operator()": true, "entry_new": true,
		"dd": false, "art::add": false, "Cart": false, "shop::add": false, "add(long)": false, "entry": false, "new": false,
		"(": false, "::": false, " ": false, "\xff<": false,
	} {
		require.Equal(t, want, Subject{Function: name}.InStack(stack), "%q", name)
	}
}
