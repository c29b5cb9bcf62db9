package apply

import (
	"regexp"
	"strings"
)

// harmlessHealth matches the start of a verdict on health, as far as Exclave or kstatus wrote it from names and counts.
var harmlessHealth = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:Available|Ready|Replicas|[Uu]pdated|[Cc]urrent|Labelled|Pending termination): [\d/]+$`,
	`\w+ generation is \d+, but latest observed generation is \d+`,
	`its status is of generation \d+, and it is at generation \d+`,
	`Progress deadline exceeded`, `Resource scheduled for deletion`, `PVC is not Bound`,
	`it has not finished`, `it (?:has )?failed`, `its pods cannot be created`,
	`(?:Degraded|Available|Healthy) is (?:True|False)`,
	`the health check "\w+" (?:has no answer|is (?:true|false): .*)`, `its health check does not compile: .*`,
	`pod [\w.-]+: (?:container [\w-]+ (?:is in CrashLoopBackOff: it exits with code \d+ \(\w+\)|is in \w+|exited with code \d+ \(\w+\)|runs, and is not ready)|\w+)`,
}, "|") + `)`)

// withhold cuts short what a controller says of an object with hidden fields, since it may quote any part of them.
func (t *tracked) withhold(verdict string) string {
	if len(t.AllHidden()) == 0 {
		return verdict
	}
	return withhold(verdict)
}

func withhold(verdict string) string {
	switch kept := harmlessHealth.FindString(verdict); kept {
	case verdict:
		return verdict
	case "":
		return "it is not healthy; its status is withheld, because it may quote a secret"
	default:
		return kept + "; the rest is withheld, because it may quote a secret"
	}
}
