package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// Reasons and the names of resources come from pods and from the host. These limits keep
// them from swelling a link's stored status, or its number of series.
const (
	maxReasons     = 16
	maxResources   = 24
	podsPerReason  = 3
	longestMessage = 500
)

// OtherReason stands for the rarest reasons, and for one that is not a word.
const OtherReason = "Other"

var oneWord = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,47}$`)

// Tally is what Count sums up.
type Tally struct {
	Scope Scope
	// Pods may hold others than the Scope's.
	Pods []*Pod
	// Claims is what each home namespace's claims take in the host.
	Claims map[string]corev1.ResourceList
	// Quota says which limits are worth counting.
	Quota corev1.ResourceList
}

// Count sums up the pods of a link, with an entry for each of its namespaces. The order of the pods does not matter.
func Count(t Tally) *contract.LinkUsage {
	byNamespace := map[string][]*Pod{}
	var all []*Pod
	for _, pod := range t.Pods {
		if _, offloaded := slices.BinarySearch(t.Scope.Namespaces, pod.Namespace); offloaded && pod.State != contract.PodFinished && t.Scope.Has(*pod) {
			all, byNamespace[pod.Namespace] = append(all, pod), append(byNamespace[pod.Namespace], pod)
		}
	}
	reasons := commonReasons(all)
	total := &contract.LinkUsage{Usage: contract.Usage{Pods: countPods(all, reasons), Requested: corev1.ResourceList{}}, Waiting: longestWaiting(all, reasons)}
	for _, name := range t.Scope.Namespaces {
		requested := sumRequests(byNamespace[name])
		usage.Add(requested, t.Claims[name])
		usage.Add(total.Requested, requested)
		total.Namespaces = append(total.Namespaces, contract.NamespaceUsage{
			Name: name, Usage: contract.Usage{Pods: countPods(byNamespace[name], reasons), Requested: requested},
		})
	}
	shown := shownResources(total.Requested, quotaByResource(t.Quota))
	hidden := func(name corev1.ResourceName, _ resource.Quantity) bool { return !slices.Contains(shown, name) }
	maps.DeleteFunc(total.Requested, hidden)
	for _, namespace := range total.Namespaces {
		maps.DeleteFunc(namespace.Requested, hidden)
	}
	return total
}

// namedReasons holds the reasons that are counted under their own name.
type namedReasons map[string]bool

func (named namedReasons) of(pod *Pod) string {
	if named[pod.Reason] {
		return pod.Reason
	}
	return OtherReason
}

func commonReasons(pods []*Pod) namedReasons {
	counts := map[string]int{}
	for _, pod := range pods {
		if pod.State != contract.PodRunning {
			counts[pod.Reason]++
		}
	}
	named := namedReasons{}
	for _, reason := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }) {
		if len(named) < maxReasons && oneWord.MatchString(reason) {
			named[reason] = true
		}
	}
	return named
}

func countPods(pods []*Pod, reasons namedReasons) (counts contract.PodCounts) {
	byReason := map[contract.ReasonCount]int{}
	for _, pod := range pods {
		switch pod.State {
		case contract.PodRunning:
			counts.Running++
			continue
		case contract.PodWaiting:
			counts.Waiting++
		case contract.PodUnplaced:
			counts.Unplaced++
		case contract.PodFinished:
		}
		byReason[contract.ReasonCount{State: pod.State, Reason: reasons.of(pod)}]++
	}
	for reason, n := range byReason {
		reason.Pods = n
		counts.Reasons = append(counts.Reasons, reason)
	}
	slices.SortFunc(counts.Reasons, func(a, b contract.ReasonCount) int {
		return cmp.Or(b.Pods-a.Pods, strings.Compare(a.Reason, b.Reason), cmp.Compare(a.State, b.State))
	})
	return counts
}

// longestWaiting returns the oldest pods of each state and reason, the oldest first.
func longestWaiting(pods []*Pod, reasons namedReasons) (oldest []contract.PodReport) {
	waiting := slices.DeleteFunc(slices.Clone(pods), func(pod *Pod) bool { return pod.State == contract.PodRunning })
	slices.SortFunc(waiting, func(a, b *Pod) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	taken := map[contract.ReasonCount]int{}
	for _, pod := range waiting {
		kind := contract.ReasonCount{State: pod.State, Reason: reasons.of(pod)}
		if taken[kind] < podsPerReason {
			taken[kind]++
			oldest = append(oldest, forStoring(pod, kind.Reason))
		}
	}
	return oldest
}

// forStoring leaves out words that may quote a secret. A link's status has readers who may not read its pods.
func forStoring(pod *Pod, reason string) contract.PodReport {
	stored := pod.PodReport
	stored.Reason, stored.Message, stored.Advice = reason, phrase.Shorten(pod.Message, longestMessage), phrase.Shorten(pod.Advice, longestMessage)
	if pod.quotes {
		stored.Message, stored.Advice = "the message is on the pod", adviceFor(reason)
	}
	return stored
}

func sumRequests(pods []*Pod) corev1.ResourceList {
	alike := map[Requests]int64{}
	for _, pod := range pods {
		if pod.InHost {
			alike[pod.Requests]++
		}
	}
	sum := corev1.ResourceList{}
	// A sum is written in the units of its first term, so any other order would be a change.
	for _, requests := range slices.SortedFunc(maps.Keys(alike), Requests.compare) {
		list := requests.List()
		for name, amount := range list {
			amount.Mul(alike[requests])
			list[name] = amount
		}
		usage.Add(sum, list)
	}
	return sum
}

// shownResources picks those that have a quota, then Kubernetes' own, then devices. Limits matter only under a quota.
func shownResources(requested, quota corev1.ResourceList) []corev1.ResourceName {
	var limited, own, devices []corev1.ResourceName
	for _, name := range slices.Sorted(maps.Keys(requested)) {
		switch _, hasQuota := quota[name]; {
		case hasQuota:
			limited = append(limited, name)
		case strings.HasPrefix(string(name), limitPrefix):
		case isDevice(name):
			devices = append(devices, name)
		default:
			own = append(own, name)
		}
	}
	others := slices.Concat(own, devices)
	return slices.Concat(limited, others[:min(len(others), maxResources)])
}

// Abridged returns a usage that lists at most n namespaces: those where pods wait, and then those where most run.
func Abridged(whole *contract.LinkUsage, n int) *contract.LinkUsage {
	if whole == nil || len(whole.Namespaces) <= n {
		return whole
	}
	short := *whole
	short.Namespaces = slices.SortedStableFunc(slices.Values(whole.Namespaces), func(a, b contract.NamespaceUsage) int {
		return cmp.Or(b.Pods.Waiting+b.Pods.Unplaced-a.Pods.Waiting-a.Pods.Unplaced, b.Pods.Running-a.Pods.Running)
	})[:n]
	slices.SortFunc(short.Namespaces, func(a, b contract.NamespaceUsage) int { return strings.Compare(a.Name, b.Name) })
	short.MoreNamespaces += len(whole.Namespaces) - n
	return &short
}
