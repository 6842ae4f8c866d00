package suppress

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func defectAt(kind model.DefectKind, size uint64, first ...model.Frame) *model.Defect {
	d := &model.Defect{Kind: kind, AccessBytes: size}
	d.Stack = append(first, model.Frame{Function: "use", Module: "/src/app"}, model.Frame{Function: "main", Module: "/src/app"})
	return d
}

func TestEntriesAboutDefects(t *testing.T) {
	inLibc := func(name string) model.Frame { return model.Frame{Function: name, Module: "/usr/lib/libc.so.6"} }
	noticed := defectAt(model.Overflow, 0, hook("free"))
	noticed.Noticed, noticed.AllocatedStack = model.AtFree, []model.Frame{hook("malloc"), {Function: "make"}}
	inStdio := func(access, function string) *model.Defect {
		d := defectAt(model.Overflow, 4, hook("mempcpy"), inLibc("_IO_file_xsputn"), inLibc(function))
		d.Access = access
		return d
	}
	for d, entries := range map[*model.Defect]map[string]bool{
		defectAt(model.DoubleFree, 0, hook("free")): {
			"Memcheck:Free, fun:free, fun:use": true, "Helgrind,Memcheck:Free, obj:*/vgpreload_memcheck.so, fun:use": true,
			"Memcheck:Free, fun:use": false, "Memcheck:Leak, fun:free": false, "Memcheck:Addr1, fun:free": false,
		},
		defectAt(model.MismatchedFree, 0, hook("_ZdlPvm")): {"Memcheck:Free, fun:_ZdlPv": true, "Memcheck:Free, fun:_ZdaPv": false},
		defectAt(model.Overflow, 4): {
			"Memcheck:Addr4, fun:use, fun:main": true, "Memcheck:Addr8, fun:use": false, "Memcheck:Value4, fun:use": false,
			"Memcheck:Param, write(buf), fun:use": false, "Memcheck:Addr4, obj:*vgpreload*": false,
		},
		defectAt(model.UseAfterFree, 0): {"Memcheck:Addr32, fun:use": true},
		defectAt(model.Overflow, 16, hook("memcpy")): {
			"Memcheck:Addr8, fun:memmove, fun:use": true, "Memcheck:Addr1, fun:memcpy@@GLIBC_2.14": true, "Memcheck:Addr1, fun:strlen": false,
			"Memcheck:Addr1, fun:__memcpy_avx_unaligned, fun:use": true, "Memcheck:Addr1, fun:__memcpy_chk": true,
		},
		defectAt(model.Overflow, 32, inLibc("__strlen_avx2")): {"Memcheck:Addr1, fun:strlen, fun:use": true, "Memcheck:Addr1, fun:strcpy": false},
		defectAt(model.Overflow, 32, inLibc("")):              {"Memcheck:Addr1, fun:strlen, fun:use": true, "Memcheck:Addr1, fun:other": false},
		defectAt(model.Overflow, 9, hook("write")):            {"Memcheck:Param, write(buf), fun:__libc_write, fun:use": true},
		defectAt(model.Overflow, 144, hook("stat")): {
			"Memcheck:Param, fstatat(buf), fun:fstatat, fun:use": true, "Memcheck:Param, read(buf), fun:read, fun:use": false,
		},
		inStdio("read", "printf"): {
			"Memcheck:Addr1, fun:strlen, fun:__vfprintf_internal, fun:printf, fun:use":   true,
			"Memcheck:Addr1, fun:strlen, fun:__vfprintf_internal, fun:printf, fun:other": false,
			"Memcheck:Addr1, fun:strlen, fun:__vfprintf_internal, fun:printf":            false,
			"Memcheck:Addr1, fun:strlen, fun:callback, fun:printf, fun:use":              false,
			"Memcheck:Addr1, fun:strlen, fun:puts, fun:use":                              false,
			"Memcheck:Addr1, fun:strlen, ..., fun:use":                                   false,
		},
		inStdio("write", "printf"): {"Memcheck:Addr1, fun:strlen, fun:printf, fun:use": false},
		inStdio("read", "sprintf"): {"Memcheck:Addr1, fun:mempcpy, fun:sprintf, fun:use": false},
		noticed:                    {"Memcheck:Addr2, fun:use": true, "Memcheck:Addr2, fun:make": true, "Memcheck:Addr2, fun:other": false},
		defectAt(model.OpenDescriptor, 0, hook("fopen")): {
			"CoreError:FdNotClosed, fun:open, fun:_IO_file_open, fun:__fopen_internal, fun:use": true,
			"CoreError:FdNotClosed, fun:open, fun:_IO_file_open, fun:fopen@@GLIBC_2.2.5":        true,
			"CoreError:FdNotClosed, fun:open, fun:_IO_file_open, fun:other":                     false,
			"CoreError:FdNotClosed, fun:open, fun:use":                                          false,
		},
		defectAt(model.LostMapping, 0, hook("mmap")):              {"memtrack:Mapping, fun:mmap64": true, "memtrack:Thread, fun:mmap": false},
		defectAt(model.UnjoinedThread, 0, hook("pthread_create")): {"memtrack:Thread, ..., fun:main": true},
	} {
		for body, want := range entries {
			_, got := parse(t, "{\nname\n"+strings.ReplaceAll(body, ", ", "\n")+"\n}\n").MatchDefect(d)
			assert.Equal(t, want, got, "%s in %s: %s", d.Kind, d.Stack[0].Function, body)
		}
		_, ok := parse(t, Generate(d)).MatchDefect(d)
		assert.True(t, ok, Generate(d))
		_, ok = parse(t, "leak:use").MatchDefect(d)
		assert.False(t, ok)
	}
}

func TestAnEntryIsUnusedOnlyIfItsCheckWasMade(t *testing.T) {
	set := parse(t, "{\nfree\nMemcheck:Free\nfun:f\n}\n{\naddr\nMemcheck:Addr1\nfun:f\n}\n{\nparam\nMemcheck:Param\nx(y)\nfun:f\n}\n")
	unused := set.Unused(func(check model.Check) bool { return check == model.CheckFrees })
	require.Len(t, unused, 1)
	assert.Equal(t, "free", unused[0].Name)
	assert.Len(t, set.Unused(func(model.Check) bool { return true }), 2)
	assert.Zero(t, set.Len(), "leaks need not be matched against these")
}

func TestAMalformedEntryAboutDefectsSuppressesNothing(t *testing.T) {
	set := parse(t, "{\nfree\nMemcheck:Free\nfun:free\nfunction:use\n}\n{\nleak\nMemcheck:Leak\nfun:malloc\n}\n")
	_, ok := set.MatchDefect(defectAt(model.DoubleFree, 0, hook("free")))
	assert.False(t, ok)
	assert.Equal(t, 1, set.Len())
}
