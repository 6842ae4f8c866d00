package analysis

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

// findDescriptors keeps those of the ledger that the kernel still has open on the same file.
func (h *handles) findDescriptors(p *Process) {
	viewer, wantsOthers := h.unchecked, h.request.OtherDescriptors
	if viewer == nil {
		return
	}
	h.unchecked = nil
	var numbers []int
	recorded := map[int]ledger.Descriptor{}
	for _, opened := range p.Ledger.Descriptors() {
		numbers, recorded[opened.Number] = append(numbers, opened.Number), opened
	}
	if wantsOthers {
		numbers = slices.Compact(slices.Sorted(slices.Values(append(numbers, viewer.OpenNumbers()...))))
	}
	if len(numbers) == 0 {
		return
	}
	files, sockets := viewer.OpenFiles(numbers), viewer.Sockets()
	h.areHidden = files == nil
	for _, number := range numbers {
		file, isOpen := files[number]
		switch opened, isRecorded := recorded[number]; {
		case !isOpen:
		case isRecorded && isSameFile(&opened, file):
			file.Inode, file.Mode = cmp.Or(file.Inode, opened.Inode), cmp.Or(file.Mode, opened.Mode)
			d := h.defectOf(model.OpenDescriptor, opened.Origin)
			d.Count, d.Descriptors = d.Count+1, append(d.Descriptors, describeFile(number, file, sockets))
		case wantsOthers:
			h.others = append(h.others, describeFile(number, file, sockets))
		}
	}
}

// isSameFile leaves out the device, which an overlay file system changes when it copies a file up.
func isSameFile(opened *ledger.Descriptor, now proc.OpenFile) bool {
	return opened.Mode == 0 || now.Mode == 0 || opened.Inode == now.Inode && (opened.Mode^now.Mode)&unix.S_IFMT == 0
}

var fileTypes = map[uint32]string{
	unix.S_IFDIR: "directory", unix.S_IFCHR: "device", unix.S_IFBLK: "device", unix.S_IFIFO: "pipe",
	unix.S_IFSOCK: "socket",
}

func describeFile(number int, file proc.OpenFile, sockets *proc.Sockets) model.Descriptor {
	d := model.Descriptor{Number: number, Type: cmp.Or(fileTypes[file.Mode&unix.S_IFMT], "file")}
	switch kind, isAnonymous := strings.CutPrefix(file.Link, "anon_inode:"); {
	case isAnonymous:
		d.Type = strings.Replace(strings.Trim(kind, "[]"), "eventpoll", "epoll", 1)
	case strings.HasPrefix(file.Link, "/memfd:"):
		d.Type, d.Target = "memfd", proc.TrimDeleted(strings.TrimPrefix(file.Link, "/memfd:"))
	case strings.HasPrefix(file.Link, "/"):
		d.Target = strings.ToValidUTF8(file.Link, "\uFFFD")
	case d.Type == "socket":
		d.Target = sockets.Describe(number, file.Inode)
	}
	return d
}
