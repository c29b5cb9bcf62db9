package fleet

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"

	"github.com/exclave-dev/exclave/pkg/fleet/cuefiles"
)

// decode unifies each document with its definition, which has the last word on
// its shape and fills in the defaults.
func (l *loader) decode() *Fleet {
	instance := build.NewContext().NewInstance("", nil)
	for _, file := range l.schema.Files {
		// The root only sends documents to their definitions, and is slow to evaluate.
		if file.Filename != "root.cue" {
			_ = instance.AddSyntax(file) // A failure is kept in instance.Err, and fails every document.
		}
	}
	context := cuecontext.New()
	schema := context.BuildInstance(instance)

	f := &Fleet{}
	slices.SortStableFunc(l.sources, func(a, b *source) int { return strings.Compare(a.name, b.name) })
	for _, s := range l.sources {
		if s.node == nil || l.byName[s.key()] != s {
			continue
		}
		value := schema.LookupPath(cue.MakePath(cue.Def(s.kind.Name))).Unify(context.BuildExpr(cuefiles.Expr(s.node)))
		data, err := value.MarshalJSON()
		if err == nil {
			err = f.add(s, data)
		}
		if err != nil {
			l.fail(s, s.at(), "%s", err)
			l.unread(s.kind.Name + " " + s.name)
			s.node = nil
		}
	}
	return f
}

func (f *Fleet) add(s *source, data []byte) error {
	switch s.kind.Name {
	case kindCluster:
		var c Cluster
		spec := struct {
			*Cluster
			Manifests []string `json:"manifests"`
		}{Cluster: &c}
		if err := unmarshal(s, data, &c.Meta, &spec); err != nil {
			return err
		}
		for i, written := range spec.Manifests {
			c.Manifests = append(c.Manifests, Manifest{path.Clean(written), s.at("manifests", strconv.Itoa(i))})
		}
		for i := range c.Patches {
			patch := &c.Patches[i]
			patch.Position = s.at("patches", strconv.Itoa(i))
			if patch.Path != "" {
				patch.Path = path.Clean(patch.Path)
			}
		}
		c.StatePosition = s.at("state")
		f.Clusters = append(f.Clusters, c)
	case kindPeering:
		p := Peering{HostsPosition: s.at("hosts")}
		if err := unmarshal(s, data, &p.Meta, &p); err != nil {
			return err
		}
		f.Peerings = append(f.Peerings, p)
	case kindPolicy:
		p := Policy{HostsPosition: s.at("hosts"), PlacementPosition: s.at("placement")}
		if err := unmarshal(s, data, &p.Meta, &p); err != nil {
			return err
		}
		f.Policies = append(f.Policies, p)
	case kindGuardrail:
		var g Guardrail
		if err := unmarshal(s, data, &g.Meta, &g); err != nil {
			return err
		}
		f.Guardrails = append(f.Guardrails, g)
	default:
		spec := struct {
			*Fleet
			Secrets []secretName `json:"imagePullSecrets"`
		}{Fleet: f}
		if err := unmarshal(s, data, &f.Meta, &spec); err != nil {
			return err
		}
		for _, secret := range spec.Secrets {
			f.ImagePullSecrets = append(f.ImagePullSecrets, secret.Name)
		}
	}
	return nil
}

func unmarshal[Spec any](s *source, data []byte, meta *Meta, spec *Spec) error {
	meta.Position = s.at()
	return json.Unmarshal(data, &struct {
		Metadata *Meta `json:"metadata"`
		Spec     *Spec `json:"spec"`
	}{meta, spec})
}

// secretName is written as NAME or as {name: NAME}.
type secretName struct{ Name string }

func (n *secretName) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &n.Name)
	}
	return json.Unmarshal(data, (*struct{ Name string })(n))
}
