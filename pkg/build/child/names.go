package child

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/exclave-dev/exclave/pkg/object"
)

// nameRule is what an API server asks of one sort of name.
type nameRule struct {
	valid func(string) bool
	// advice completes "use ...".
	advice string
}

func passes(check func(string) []string) func(string) bool {
	return func(name string) bool { return len(check(name)) == 0 }
}

func subdomainOf(most int) func(string) bool {
	return func(name string) bool { return len(name) <= most && len(validation.IsDNS1123Subdomain(name)) == 0 }
}

const (
	subdomainAdvice = " lower-case letters, digits, '-' and '.', with a letter or digit at each end"
	keyAdvice       = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
)

var (
	dnsSubdomain = nameRule{subdomainOf(253), "at most 253" + subdomainAdvice}
	dnsLabel     = nameRule{passes(validation.IsDNS1123Label), "at most 63 lower-case letters, digits and '-', with a letter or digit at each end"}
	pathSegment  = nameRule{
		func(name string) bool { return name != "." && name != ".." && !strings.ContainsAny(name, "/%") },
		"a name with no '/' or '%'",
	}
	labelKey      = nameRule{passes(validation.IsQualifiedName), keyAdvice + ", after an optional prefix such as example.com/"}
	labelValue    = nameRule{passes(validation.IsValidLabelValue), keyAdvice}
	annotationKey = nameRule{func(key string) bool { return labelKey.valid(strings.ToLower(key)) }, labelKey.advice}
	dataKey       = nameRule{passes(validation.IsConfigMapKey), "at most 253 letters, digits, '-', '_' and '.'"}
)

// unfilled is a variable that another tool was to replace.
var unfilled = regexp.MustCompile(`\$[{(A-Z]|\{\{`)

func (r nameRule) check(path []string, value, what, name string) []flaw {
	switch {
	case r.valid(name):
		return nil
	case unfilled.MatchString(name):
		return flawAt(path, value, "%s %q holds a variable that nothing has filled in; write its value, or set it with a patch", what, name)
	default:
		return flawAt(path, value, "an API server refuses %s %q; use %s", what, name, r.advice)
	}
}

// nameRuleFor gives a kind's rule. The rule of most built-in kinds is that of every CRD's objects too.
func nameRuleFor(o object.Object, value map[string]any) nameRule {
	group := object.GroupOf(o.APIVersion)
	// OpenShift's own API servers have rules of their own, which allow a user's name or an image's tag.
	if group == "rbac.authorization.k8s.io" || group == "certificates.k8s.io" || strings.HasSuffix(group, ".openshift.io") {
		return pathSegment
	}
	switch group + "/" + o.Kind {
	case "/Namespace", "/Service", "apps/StatefulSet":
		return dnsLabel
	case "/Event", "policy/PodDisruptionBudget", "apiregistration.k8s.io/APIService", "networking.k8s.io/IPAddress",
		"coordination.k8s.io/LeaseCandidate":
		return pathSegment
	case "batch/CronJob": // It adds 11 characters for its Jobs.
		return nameRule{subdomainOf(52), "at most 52" + subdomainAdvice}
	case "batch/Job": // Its name becomes a label of its pods.
		if manual, _ := mapAt(value, "spec")["manualSelector"].(bool); !manual {
			return nameRule{subdomainOf(63), "at most 63" + subdomainAdvice}
		}
	case "apiextensions.k8s.io/CustomResourceDefinition":
		plural, _ := mapAt(value, "spec", "names")["plural"].(string)
		served, _ := mapAt(value, "spec")["group"].(string)
		if want := plural + "." + served; plural != "" && served != "" && o.Name != want {
			return nameRule{func(name string) bool { return name == want }, "its plural and group: " + want}
		}
	}
	return dnsSubdomain
}

func checkName(o object.Object, value map[string]any) []flaw {
	path := []string{"metadata", "name"}
	flaws := nameRuleFor(o, value).check(path, o.Name, "the name", o.Name)
	if flaws == nil && o.APIVersion == "v1" && o.Kind == "Service" && len(validation.IsDNS1035Label(o.Name)) > 0 {
		flaws = flawAt(path, o.Name, "only the newest versions of Kubernetes accept a Service whose name starts with a digit; start it with a letter")
		flaws[0].warning = true
	}
	return flaws
}

func checkNamespace(o object.Object) []flaw {
	// An API server ignores the namespace of a kind that has none.
	if o.Namespace == "" || dnsLabel.valid(o.Namespace) || openapi.IsCertainlyClusterScoped(kyaml.TypeMeta{APIVersion: o.APIVersion, Kind: o.Kind}) {
		return nil
	}
	return dnsLabel.check([]string{"metadata", "namespace"}, o.Namespace, "the namespace", o.Namespace)
}

// checkTextMaps checks labels, selectors, annotations and the keys of data. It shows only a label's value.
func checkTextMaps(o object.Object, value map[string]any) (flaws []flaw) {
	paths := textMaps(o.APIVersion, o.Kind)
	if o.APIVersion == "v1" && o.Kind == "ConfigMap" {
		paths = append(paths, []string{"binaryData"})
	}
	for _, parent := range paths {
		texts, size, last := mapAt(value, parent...), 0, parent[len(parent)-1]
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			path := append(slices.Clone(parent), key)
			text, isText := texts[key].(string)
			size += len(key) + len(text)
			switch {
			case !isText && texts[key] != nil:
				flaws = append(flaws, flawAt(path, "", "%s must be text; put it in quotes", strings.Join(path, "."))...)
			case last == "annotations":
				flaws = append(flaws, annotationKey.check(path, "", "the annotation", key)...)
			case len(parent) == 1 && o.Kind == "Secret" && !dataKey.valid(key):
				// A line of a password that lost its indentation is read as a key.
				flaws = append(flaws, flawAt(path, "", "an API server refuses a key of its %s; use %s", last, dataKey.advice)...)
			case len(parent) == 1:
				flaws = append(flaws, dataKey.check(path, "", "the key", key)...)
			default:
				flaws = slices.Concat(flaws, labelKey.check(path, "", "the label", key), labelValue.check(path, text, "the label value", text))
			}
		}
		if last == "annotations" && size > apivalidation.TotalAnnotationSizeLimitB {
			flaws = append(flaws, flawAt(parent, "", "an API server refuses more than 256 KiB of annotations; move some into a ConfigMap")...)
		}
	}
	return flaws
}
