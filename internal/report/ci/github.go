package ci

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// GitHub's limits.
const (
	maxAnnotations      = 10 // Of each level, in one step.
	maxAnnotationLength = 4096
)

// GitHub renders workflow commands that annotate source lines.
func GitHub(out *bytes.Buffer, run *model.Run, o view.Options) error {
	list := issuesOf(view.Summarise(run), o, view.FindRepository(o.SourceRoot))
	if len(list) > 0 {
		// A command counts only at the start of a line, and the program's output may have stopped inside one.
		out.WriteByte('\n')
	}
	allowed := slices.DeleteFunc(slices.Clone(list), func(item issue) bool { return item.failing })
	annotate(out, "error", slices.DeleteFunc(list, func(item issue) bool { return !item.failing }))
	annotate(out, "warning", allowed)
	return nil
}

func annotate(out *bytes.Buffer, level string, list []issue) {
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	for _, item := range atMost(list, maxAnnotations) {
		where := ""
		if item.line > 0 {
			where = fmt.Sprintf("file=%s,line=%d,", property.Replace(words.Printable(item.path)), item.line)
		}
		text := message.Replace(words.Shorten(item.text(), maxAnnotationLength))
		fmt.Fprintf(out, "::%s %stitle=%s::%s\n", level, where, property.Replace(item.title), text)
	}
}
