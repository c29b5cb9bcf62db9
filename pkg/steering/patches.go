package steering

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

// steerByRule returns CEL for the patches that Pod and DaemonSet make under a rule.
func steerByRule(rule *contract.SteeringRule) []string {
	patches := []string{celTolerate(rule)}
	if rule.ServedBy != "" {
		patches = append(patches, when("variables.isPod && variables.unbound", celLabel(contract.ServedByLabel, rule.ServedBy, true)))
	}
	if rule.Placing != "" {
		patches = append(patches, celHandToPlacer(rule))
	}
	if rule.Scheduling == contract.SchedulingHost {
		return append(patches, when("variables.isPod && variables.unbound", celLeaveToHost()), when("!variables.isPod", celRequire(choicesOf(rule, true))))
	}

	ordinary := []string{celRequire(choicesOf(rule, false))}
	ordinary = append(ordinary, celLeaveGangToHost(rule)...)
	if rule.Placement == contract.PreferHome {
		ordinary = append(ordinary, celPreferHome())
	}
	if len(rule.KeepTogether) > 0 {
		ordinary = append(ordinary, celKeepTogether(rule.KeepTogether))
	}
	return append(patches,
		when("variables.daemon && (!variables.isPod || variables.unbound)", celRequire(choicesOf(rule, true))),
		when("!variables.daemon && variables.unbound", strings.Join(ordinary, "\n+ ")))
}

func when(condition, patches string) string { return fmt.Sprintf("(%s ? %s : [])", condition, patches) }

// set is CEL for a patch of a field of the pod's spec, by its path with dots.
func set(field, value string) string {
	return fmt.Sprintf("[JSONPatch{op: 'add', path: variables.path + '/%s', value: %s}]", strings.ReplaceAll(field, ".", "/"), value)
}

func ensure(field string) string { return when("!"+get(field)+".hasValue()", set(field, "{}")) }

func get(field string) string { return "variables.spec.?" + strings.ReplaceAll(field, ".", ".?") }

func celTolerate(rule *contract.SteeringRule) string {
	keeps := map[contract.OnDisconnect]string{
		contract.OnDisconnectKeep:       "true",
		contract.OnDisconnectReschedule: "false",
		contract.OnDisconnectAuto:       get("restartPolicy") + ".orValue('') in ['Never', 'OnFailure']",
	}[rule.OnDisconnect]
	var replaced []string
	for _, t := range tolerationsOf(rule, true) {
		replaced = append(replaced, t.Key+":"+string(t.Effect))
	}
	return set("tolerations", fmt.Sprintf("(variables.daemon || 'StatefulSet' in variables.owners || %s ? %s : %s)"+
		" + %s.orValue([]).filter(t, !((t.?key.orValue('') + ':' + t.?effect.orValue('')) in %s))",
		keeps, literal(tolerationsOf(rule, true)), literal(tolerationsOf(rule, false)), get("tolerations"), texts(replaced)))
}

// celLeaveToHost is contract.SchedulerAtHome as CEL.
func celLeaveToHost() string {
	own := get("schedulerName") + ".orValue('')"
	return when(fmt.Sprintf("!(%s + '.').startsWith('%s.')", own, contract.HostScheduler),
		set("schedulerName", fmt.Sprintf("%[1]s in ['', %[2]q] ? '%[3]s' : '%[3]s.' + %[1]s", own, corev1.DefaultSchedulerName, contract.HostScheduler)))
}

func celRequire(cs choices) string {
	const expressions, fields = "t.?matchExpressions.orValue([])", "t.?matchFields.orValue([])"
	settles := []string{fmt.Sprintf("size(%s) + size(%s) == 0", expressions, fields)}
	for _, c := range cs {
		var all []string
		for _, want := range c {
			all = append(all, fmt.Sprintf("%s.exists(e, e.key == %q && e.operator == %q && e.?values.orValue([]) == %s)",
				expressions, want.Key, want.Operator, texts(want.Values)))
		}
		settles = append(settles, strings.Join(all, " && "))
	}
	settled := strings.Join(settles, " || ")

	terms := []string{fmt.Sprintf("variables.terms.filter(t, %s)", settled)}
	for _, c := range cs {
		terms = append(terms, fmt.Sprintf("(size(variables.terms) == 0 ? [dyn({})] : variables.terms.filter(t, !(%s)))"+
			".map(t, dyn({'matchExpressions': dyn(%s + %s), 'matchFields': dyn(%s)}))", settled, expressions, literal(c), fields))
	}
	return strings.Join([]string{
		ensure("affinity"), ensure("affinity.nodeAffinity"), set("affinity.nodeAffinity."+required, "{'nodeSelectorTerms': "+strings.Join(terms, "\n+ ")+"}"),
	}, "\n+ ")
}

func celPreferHome() string {
	const field = "affinity.nodeAffinity." + preferred
	own := get(field) + ".orValue([])"
	return when(
		fmt.Sprintf("!%s.exists(p, p.?preference.?matchExpressions.orValue([]).exists(e, e.key == %q && e.operator == 'DoesNotExist'))", own, contract.HostLabel),
		set(field, fmt.Sprintf("%s + [dyn(%s)]", own, literal(homePreference()))))
}

func celKeepTogether(keys []string) string {
	const field = "affinity.podAffinity." + required
	own := get(field) + ".orValue([])"
	present := texts(keys) + ".filter(key, key in variables.labels)"
	key := present + "[0]"
	return when(
		fmt.Sprintf("size(%s) > 0 && !%s.exists(t, t.?topologyKey.orValue('') == %q && %s in t.?labelSelector.?matchLabels.orValue({}))", present, own, contract.HostLabel, key),
		ensure("affinity.podAffinity")+" + "+set(field, fmt.Sprintf(
			"%s + [dyn({'topologyKey': dyn(%q), 'labelSelector': dyn({'matchLabels': {%s: variables.labels[%[3]s]}})})]", own, contract.HostLabel, key)))
}
