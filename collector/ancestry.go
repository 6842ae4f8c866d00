package collector

import (
	"slices"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
)

// An ancestry lets a fork name the blocks that it has inherited, after the images that allocated them have ended.
type ancestry []ancestor

type ancestor struct {
	sites *ledger.Sites
	stackReader
}

// bequest returns the ancestry of a child, which must release it. Only the sampling of accesses needs one.
func (im *image) bequest() ancestry {
	if im.collector.accessLog == nil {
		return nil
	}
	heir := append(slices.Clone(im.ancestry), ancestor{im.books.Sites(), *im.newStackReader()})
	for i := range heir {
		heir[i].ownLibrary = nil
		for _, file := range heir[i].files {
			file.object.Retain()
		}
	}
	return heir
}

// find returns a nil reader for a site that no ancestor had.
func (a ancestry) find(site uint32) (reader *stackReader, node stacks.Node, function uint32) {
	for i := range a {
		if a[i].sites.Contains(site) {
			node, function = a[i].sites.Stack(site)
			return &a[i].stackReader, node, function
		}
	}
	return nil, 0, 0
}

func (a ancestry) release() {
	for i := range a {
		a[i].release()
		for _, file := range a[i].files {
			file.object.Release()
		}
	}
}
