package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"strings"
)

var (
	//go:embed web/page.html
	skeleton string
	//go:embed web/page.css
	style string
	//go:embed web/*.js
	modules embed.FS
	//go:embed d3/bundle.js
	d3 string
	//go:embed d3/LICENSES
	licences string
)

// A heading is the first line of a page.
type heading struct{ word, headline, command string }

func writeFile(w io.Writer, h heading, d *document) error {
	// Marshal escapes every <, so nothing in the data can end its element.
	data, err := json.Marshal(d)
	if err != nil {
		return fmt.Errorf("encode the page's data: %w", err)
	}
	script, err := linkModules()
	if err != nil {
		return err
	}
	plain, err := writePlain(d)
	if err != nil {
		return err
	}
	// Trusted Types make it an error to hand any string to the HTML parser.
	policy := fmt.Sprintf("default-src 'none'; script-src %s %s; style-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", digest(d3), digest(script), digest(style))
	// A replacer makes one pass, so it never replaces inside text that it has inserted.
	_, err = strings.NewReplacer(
		"{{policy}}", policy,
		"{{word}}", h.word,
		"{{headline}}", html.EscapeString(printable(h.headline)),
		"{{command}}", html.EscapeString(printable(h.command)),
		"{{plain}}", plain,
		"{{licences}}", html.EscapeString(licences),
		"<style></style>", "<style>"+style+"</style>",
		"<script></script>", `<script id="data" type="application/json">`+string(data)+"</script>\n"+
			"<script>"+d3+"</script>\n"+`<script type="module">`+script+"</script>",
	).WriteString(w, skeleton)
	return err
}

// linkModules joins the modules into one, since an inline module cannot import. This works because their top-level
// names are distinct, each import is one line, and only main.js, which goes last, uses other modules as it loads.
func linkModules() (string, error) {
	const entry = "web/main.js"
	names, err := fs.Glob(modules, "web/*.js")
	if err != nil {
		return "", err
	}
	var linked strings.Builder
	for i, name := range append(names, entry) {
		if name == entry && i < len(names) {
			continue
		}
		source, err := modules.ReadFile(name)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(source)) {
			if !strings.HasPrefix(line, "import ") {
				linked.WriteString(line)
			}
		}
	}
	return linked.String(), nil
}

func digest(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
