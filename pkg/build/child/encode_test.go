package child

import (
	"encoding/json"
	"testing"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// Kustomize's transformers leave scalars with any value under any tag and style.
func TestPlainValuesAreWhatKustomizePrints(t *testing.T) {
	plain := 0
	for _, text := range []string{
		"", " ", "a", " a ", "a: b", "- a", "#", "a #b", "[", "'", `"`, `\`, "*a", "<<", "=", "~", "null", "Null", "true", "True", "yes", "0", "-0", "-7", "010", "0x1f", "1_0",
		"1.10", "1e3", ".inf", "1:30", "2020-01-01", "9223372036854775807", "9223372036854775808", "a\nb", "\n a", "\t", "é", "---", "<&>",
	} {
		for _, tag := range []string{"", "!!str", "!!int", "!!bool", "!!null", "!!float", "!!binary", "!own"} {
			for _, style := range []kyaml.Style{0, kyaml.TaggedStyle, kyaml.SingleQuotedStyle, kyaml.DoubleQuotedStyle, kyaml.LiteralStyle, kyaml.FoldedStyle} {
				scalar, other := &kyaml.Node{Kind: kyaml.ScalarNode, Value: text, Tag: tag, Style: style}, kyaml.NewStringRNode("a").YNode()
				list := &kyaml.Node{Kind: kyaml.SequenceNode, Content: []*kyaml.Node{scalar}}
				for i, content := range [][]*kyaml.Node{{other, scalar}, {other, list}, {scalar, other, other, other}} {
					for _, flow := range []kyaml.Style{0, kyaml.FlowStyle} {
						node := &kyaml.Node{Kind: kyaml.MappingNode, Style: flow, Content: content}
						value, isPlain := plainValue(node)
						if !isPlain {
							continue
						}
						plain++
						got, _ := json.Marshal(value)
						if want, err := kyaml.NewRNode(node).MarshalJSON(); string(got) != string(want) {
							t.Errorf("%q with the tag %q and style %d, in place %d: got %s, want %s %v", text, tag, style, i, got, want, err)
						}
					}
				}
			}
		}
	}
	if plain < 1000 {
		t.Errorf("only %d were plain", plain)
	}
}
