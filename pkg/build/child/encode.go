package child

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/exclave-dev/exclave/pkg/object"
)

// encodeResource also returns the object unencoded.
func encodeResource(r *resource.Resource) (object.Object, map[string]any, error) {
	obj := object.Object{APIVersion: r.GetApiVersion(), Kind: r.GetKind(), Namespace: r.GetNamespace(), Name: r.GetName()}
	var err error
	if obj.JSON, err = jsonOf(r); err != nil {
		return obj, nil, err
	}
	value, err := valueOf(obj.JSON)
	return obj, value, err
}

func valueOf(encoded []byte) (value map[string]any, err error) {
	err = utiljson.Unmarshal(encoded, &value) // It keeps every digit of a whole number.
	return value, err
}

func jsonOf(r *resource.Resource) ([]byte, error) {
	for _, path := range textMaps(r.GetApiVersion(), r.GetKind()) {
		texts, err := r.Pipe(kyaml.Lookup(path...))
		if err != nil || texts == nil || texts.YNode().Kind != kyaml.MappingNode {
			continue
		}
		for _, node := range texts.Content() {
			if node.Kind == kyaml.ScalarNode && !slices.Contains([]string{kyaml.NodeTagString, kyaml.NodeTagNull}, node.ShortTag()) {
				node.Tag, node.Style = kyaml.NodeTagString, kyaml.DoubleQuotedStyle
			}
		}
	}
	if value, plain := plainValue(r.YNode()); plain {
		return json.Marshal(value)
	}
	return r.MarshalJSON()
}

// plainValue gives what kustomize would get by printing a node and parsing it again, which is a fifth of a build.
// It is false if the node has anything that might not come back as it was.
func plainValue(node *kyaml.Node) (_ any, plain bool) {
	switch tag := node.ShortTag(); {
	case node.Kind == kyaml.ScalarNode:
		return plainScalar(node)
	case node.Kind == kyaml.SequenceNode && tag == kyaml.NodeTagSeq:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i], plain = plainValue(item)
			if !plain {
				return nil, false
			}
		}
		return items, true
	case node.Kind == kyaml.MappingNode && tag == kyaml.NodeTagMap:
		fields := make(map[string]any, len(node.Content)/2)
		for pair := range slices.Chunk(node.Content, 2) {
			key, plainKey := plainValue(pair[0])
			name, isText := key.(string)
			value, plain := plainValue(pair[1])
			if !plainKey || !isText || !plain {
				return nil, false
			}
			fields[name] = value
		}
		return fields, 2*len(fields) == len(node.Content)
	default:
		return nil, false
	}
}

func plainScalar(node *kyaml.Node) (_ any, plain bool) {
	switch text := node.Value; node.ShortTag() {
	case kyaml.NodeTagString:
		isBlock := node.Style&(kyaml.LiteralStyle|kyaml.FoldedStyle) != 0
		return text, !isBlock && text != "<<" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	case kyaml.NodeTagInt:
		number, err := strconv.ParseInt(text, 10, 64)
		return number, node.Style == 0 && err == nil && strconv.FormatInt(number, 10) == text
	case kyaml.NodeTagBool:
		return text == "true", node.Style == 0 && (text == "true" || text == "false")
	default:
		return nil, node.Style == 0 && node.Tag == kyaml.NodeTagNull && text == "null"
	}
}
