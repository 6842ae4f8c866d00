package perf

import (
	"fmt"
	"maps"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func devicesOf(units ...map[string]string) fstest.MapFS {
	devices := fstest.MapFS{}
	for _, files := range units {
		for name, text := range files {
			devices[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
	}
	return devices
}

func intelUnit(name, number string, more map[string]string) map[string]string {
	files := map[string]string{
		"type": number, "format/event": "config:0-7", "format/umask": "config:8-15", "format/ldlat": "config1:0-15",
		"events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "events/mem-stores": "event=0xd0,umask=0x82",
	}
	maps.Copy(files, more)
	named := map[string]string{}
	for file, text := range files {
		named[name+"/"+file] = text
	}
	return named
}

func TestSourcesAreChosenFromWhatTheKernelDescribes(t *testing.T) {
	const timer = "timer: [] 1/0x0/0"
	performance := intelUnit("cpu_core", "4", map[string]string{"cpus": "0-1", "events/mem-loads-aux": "event=0x03,umask=0x82"})
	for name, tc := range map[string]struct {
		devices fstest.MapFS
		want    []string
	}{
		"no counters":         {devicesOf(), []string{timer}},
		"Intel":               {devicesOf(intelUnit("cpu", "4", nil)), []string{"pebs: [] 4/0x1cd/3 [] 4/0x82d0/0", timer}},
		"Intel without PEBS":  {devicesOf(intelUnit("cpu", "4", map[string]string{"events/mem-loads": ""})), []string{timer}},
		"a term out of range": {devicesOf(intelUnit("cpu", "4", map[string]string{"events/mem-stores": "event=0x1d0"})), []string{timer}},
		"half of a hybrid":    {devicesOf(performance), []string{timer}},
		"hybrid": {
			devicesOf(performance, intelUnit("cpu_atom", "10", map[string]string{"cpus": "2,4"})),
			[]string{"pebs: [0 1] 4/0x8203/0 4/0x1cd/3 [0 1] 4/0x82d0/0 [2 4] 10/0x1cd/3 [2 4] 10/0x82d0/0", timer},
		},
		"AMD": {devicesOf(map[string]string{"ibs_op/type": "11", "ibs_op/format/cnt_ctl": "config:19"}), []string{"ibs: [] 11/0x80000/0", timer}},
	} {
		var got []string
		for _, s := range sources(tc.devices) {
			words := string(s.name) + ":"
			for _, g := range s.groups {
				words += fmt.Sprint(" ", g.cpus)
				for _, event := range g.events {
					words += fmt.Sprintf(" %d/%#x/%d", event.Type, event.Config, event.Ext1)
				}
			}
			got = append(got, words)
		}
		require.Equal(t, tc.want, got, name)
	}
}

func TestARefusalNamesTheSettingToChange(t *testing.T) {
	for _, tc := range []struct {
		restrictions
		err  error
		want string
	}{
		{restrictions{paranoid: 4}, unix.EACCES, "kernel.perf_event_paranoid is 4; set it to 2"},
		{restrictions{paranoid: 3, filtered: true}, unix.EACCES, "kernel.perf_event_paranoid is 3"},
		{restrictions{paranoid: 3, filtered: true}, unix.EPERM, "seccomp"},
		{restrictions{paranoid: 2, filtered: true}, unix.ENOSYS, "seccomp"},
		{restrictions{paranoid: 2}, unix.EACCES, "SELinux"},
		{restrictions{paranoid: 2}, unix.ENOSYS, "CONFIG_PERF_EVENTS"},
		{restrictions{paranoid: 2}, unix.EMFILE, "ulimit -n"},
		{restrictions{paranoid: 2}, errLockedMemory, "kernel.perf_event_mlock_kb"},
	} {
		require.ErrorContains(t, tc.explain(tc.err), tc.want)
	}
}
