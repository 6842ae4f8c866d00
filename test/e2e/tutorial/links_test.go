package tutorial

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// matchesIn returns the first group of each match in a Markdown file, outside its code blocks.
func matchesIn(t *testing.T, path string, pattern *regexp.Regexp) (groups []string) {
	t.Helper()
	for _, match := range pattern.FindAllStringSubmatch(fencedCode.ReplaceAllString(rig.ReadFile(t, path), ""), -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// anchorsOf returns the anchors that GitHub makes from a page's headings.
func anchorsOf(t *testing.T, path string) (anchors []string) {
	t.Helper()
	for _, title := range matchesIn(t, path, heading) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return anchors
}

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob(rig.Repository("docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	return pages
}

func TestEveryLinkHasATarget(t *testing.T) {
	for _, page := range append(manualPages(t), rig.Repository("README.md")) {
		for _, target := range matchesIn(t, page, link) {
			if strings.Contains(target, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			path := page
			if file != "" {
				path = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(path)
			require.NoError(t, err, "%s links to %s", page, target)
			if anchor != "" {
				assert.Contains(t, anchorsOf(t, path), anchor, "%s links to %s", page, target)
			}
		}
	}
}

func TestBothIndexesListEveryPage(t *testing.T) {
	inIndex := matchesIn(t, rig.Repository("docs", "README.md"), link)
	inReadme := matchesIn(t, rig.Repository("README.md"), link)
	for _, page := range manualPages(t) {
		name := filepath.Base(page)
		assert.Contains(t, inReadme, "docs/"+name)
		if name != "README.md" {
			assert.Contains(t, inIndex, name)
		}
	}
}
