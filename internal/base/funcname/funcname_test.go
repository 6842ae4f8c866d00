package funcname

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStable(t *testing.T) {
	const external = "_ZN4some4nameEv"
	for _, tc := range []struct{ function, linkage, want string }{
		{"parse", "", "parse"},
		{"parse.constprop.0.isra.0", "", "parse"},
		{"main._omp_fn.3", "", "main"},
		{"operators", "", "operators"},
		{"runtime.mallocgc", "", "runtime.mallocgc"},
		{"shop::load(int) [clone .cold]", external, "shop::load"},
		{"shop::name[abi:cxx11]() const &", external, "shop::name"},
		{"std::pair<int, int> shop::Cart<a::b>::get<(3>2), void (*)(int)>(int&&) const", external, "shop::Cart::get"},
		{"decltype ({parm#1}->size()) shop::size<int>(int)", external, "shop::size"},
		{"shop::Cart::~Cart()", external, "shop::Cart::~Cart"},
		{"shop::Cart::operator new[](unsigned long)", external, "shop::Cart::operator new[]"},
		{"std::ostream& shop::operator<< <int>(std::ostream&, int)", external, "shop::operator<<"},
		{"shop::Cart::operator->() const", external, "shop::Cart::operator->"},
		{"shop::Cart::operator std::basic_string<char>() const", external, "shop::Cart::operator"},
		{"shop::helper(int)", "_ZN4shopL6helperEi", "helper"},
		{"shop::helper(int)", "helper", "helper"},
		{"shop::helper", "", "helper"},
		{"shop::(anonymous namespace)::Cart::fill()", external, "fill"},
		{"main::{lambda(int)#2}::operator()(int) const", "_ZZ4mainENKUliE0_clEi", "operator()"},
		{"void shop::each<main::$_0>(main::$_0)", external, "each"},
		{"shop::load::h0123456789abcdef", external, "shop::load"},
		{"__static_initialization_and_destruction_0(int, int)", external, StaticInitializer},
		{"(below main)", "", "(below main)"},
		{"", "", ""},
	} {
		assert.Equal(t, tc.want, Stable(tc.function, tc.linkage), tc.function)
	}
}

func TestBrief(t *testing.T) {
	for in, want := range map[string]string{
		"main":                "main",
		"operators_init(int)": "operators_init",
		"void std::vector<int, std::allocator<int> >::grow<int&>(int&) const &": "std::vector::grow",
		"operator new[](unsigned long, std::nothrow_t const&)":                  "operator new[]",
		"std::ostream& shop::operator<<(std::ostream&, shop::cart const&)":      "shop::operator<<",
		"(anonymous namespace)::load[abi:cxx11](char const*)":                   "load",
		"run() const::{lambda(int)#1}::operator()(int) const":                   "run::{lambda#1}::operator()",
		"unbalanced<(":   "unbalanced<(",
		"JS:fn app.js:3": "JS:fn app.js:3",
	} {
		assert.Equal(t, want, Brief(in))
	}
}
