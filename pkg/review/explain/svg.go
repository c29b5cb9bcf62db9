package explain

import (
	"fmt"
	"html"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// The drawing has three columns: homes, the links' terms, and hosts. Its font is
// monospaced, so that a line's width is known without measuring it.
const (
	lineHeight           = 17
	margin, padding, gap = 24, 10, 14

	boxWidth, termsWidth = 290, 410
	boxChars, termsChars = 37, 52
	trunkX               = margin + boxWidth + 20
	hostX                = trunkX + termsWidth
	pageWidth            = hostX + boxWidth + margin

	ink, faint, accent = "#1f2328", "#59636e", "#0969da"
)

// canvas is drawn from the top down.
type canvas struct {
	page
	y int
}

// SVG draws each home beside its hosts. A cluster appears once for each home that
// it serves, so no two lines cross however the fleet is meshed.
func (p *Picture) SVG() string {
	c := canvas{y: margin}
	c.y = c.write(margin, c.y, wrapAll([]string{p.title}, 100), ink, `font-weight="bold" font-size="16"`)
	c.y = c.write(margin, c.y+4, wrapAll([]string{p.summary}, 130), faint, "") + gap
	bands, alone := p.bands()
	for _, band := range bands {
		c.band(p, band)
	}
	if alone != nil {
		c.y = c.write(margin, c.y, []string{"With no links"}, faint, "") + padding
	}
	for top, i := c.y, 0; i < len(alone); i++ {
		if i%3 == 0 {
			top = c.y
		}
		c.y = max(c.y, c.box(margin+i%3*(hostX-margin)/2, top, alone[i], "#f6f8fa")+gap)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-size="12" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#ffffff"/>
%[4]s</svg>
`, pageWidth, c.y+margin-gap, html.EscapeString(phrase.OneLine(p.title)), c.String())
}

func (c *canvas) band(p *Picture, arrows []arrow) {
	var homeBottom, lastY int
	for i, a := range arrows {
		terms := wrapAll(a.lines, termsChars)
		y := c.y + len(terms)*lineHeight + 4
		boxTop := y - padding - lineHeight/2
		if i == 0 {
			homeBottom = c.box(margin, boxTop, p.boxes[a.from], "#ddf4ff")
			c.line(`<path d="M%d %dH%d" stroke="%s" stroke-width="1.5"/>`, margin+boxWidth, y, trunkX, accent)
		} else {
			c.line(`<path d="M%d %dV%d" stroke="%s" stroke-width="1.5"/>`, trunkX, lastY, y, accent)
		}
		color, dashes := accent, ""
		if a.dashed {
			color, dashes = faint, ` stroke-dasharray="5 4"`
		}
		c.write(trunkX+padding, c.y, terms, faint, "")
		c.line(`<path d="M%d %dH%d" stroke="%s" stroke-width="1.5"%s/>`, trunkX, y, hostX-8, color, dashes)
		c.line(`<path d="M%d %dl-9 -5v10z" fill="%s"/>`, hostX, y, color)
		// The next terms may start beside this box, as long as the next box starts below it.
		bottom := c.box(hostX, boxTop, p.boxes[a.to], "#dafbe1") + gap
		c.y, lastY = bottom, y
		if i+1 < len(arrows) {
			above := len(wrapAll(arrows[i+1].lines, termsChars))*lineHeight + 4 - padding - lineHeight/2
			c.y = max(bottom-above, y+gap)
		}
	}
	c.y = max(c.y, homeBottom+gap) + gap
}

// box returns where it ends.
func (c *canvas) box(x, y int, b box, fill string) int {
	title, lines := wrapAll([]string{b.title}, boxChars), wrapAll(b.lines, boxChars)
	height, dashes := (len(title)+len(lines))*lineHeight+2*padding, ""
	if b.muted {
		fill, dashes = "#f6f8fa", ` stroke-dasharray="5 4"`
	}
	c.line(`<rect x="%d" y="%d" width="%d" height="%d" rx="6" fill="%s" stroke="%s"%s/>`, x, y, boxWidth, height, fill, faint, dashes)
	c.write(x+padding, c.write(x+padding, y+padding, title, ink, `font-weight="bold"`), lines, ink, "")
	return y + height
}

// write returns where the lines end.
func (c *canvas) write(x, y int, lines []string, color, attributes string) int {
	if attributes != "" {
		attributes = " " + attributes
	}
	for _, line := range lines {
		y += lineHeight
		c.line(`<text x="%d" y="%d" fill="%s"%s>%s</text>`, x, y-4, color, attributes, html.EscapeString(line))
	}
	return y
}
