package page

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/status"
)

const (
	podsShown       = 25
	nodesShown      = 10
	namespacesShown = 8
	causesShown     = 5
)

// linkView answers what one link runs, and for each pod that waits, why and what to change.
type linkView struct {
	*link
	Notices []notice
	Causes  paged[cause]
	Gauges  []gauge
	// Namespaces has the busiest first.
	Namespaces paged[namespaceRow]
	NodeRows   paged[nodeRow]
	Coverage   status.Coverage
	Filters    filters
	PodRows    paged[podRow]
}

// cause is the pods that wait for one reason. Its report is that of the one that has waited longest.
type cause struct {
	podRow
	Count int
	Names []ref
}

type podRow struct {
	contract.PodReport
	Condition condition
}

type nodeRow struct {
	status.VirtualNode
	Condition condition
	Offers    []figure
	// Pods is nil when the pods could not be listed.
	Pods *int
}

type namespaceRow struct {
	contract.NamespaceUsage
	Href     string
	Waiting  int
	Requests []figure
}

// figure is an amount of a resource.
type figure struct {
	Name   corev1.ResourceName
	Amount string
}

func (v linkView) frame() frame { return frame{"link", "Link " + v.Name(), http.StatusOK} }

func linkViewOf(l *link, workload status.Workload, q query) linkView {
	reports := mapped(workload.Pods, func(pod status.Pod) contract.PodReport { return pod.PodReport })
	var namespaces []contract.NamespaceUsage
	if l.Usage != nil {
		namespaces = l.Usage.Namespaces
		if !isListed(workload) {
			// The agent's report names a few.
			reports = l.Usage.Waiting
		}
	}
	pods, podsQuery := worstFirst(mapped(reports, podRowOf), func(p podRow) tone { return p.Condition.Tone }), q.at("pods")
	v := linkView{
		link: l, Notices: linkNotices(l), Gauges: mapped(l.Resources, gaugeOf), Coverage: workload.Coverage,
		Causes:     pageOf(causesOf(pods, podsQuery), q.at("causes"), problemsPage, causesShown, "Reasons"),
		Namespaces: pageOf(namespaceRows(namespaces, podsQuery), q.at("namespaces"), namespacesPage, namespacesShown, "Namespaces"),
		NodeRows:   pageOf(nodeRows(l.VirtualNodes, workload), q.at("nodes"), nodesPage, nodesShown, "Nodes"),
		Filters:    podsQuery.searchBox(searchKey, "Find a pod, node or reason"),
		PodRows:    pageOf(narrowPods(pods, q), podsQuery, mainPage, podsShown, "Pods"),
	}
	v.Filters.Choices, v.Filters.Chips = podsQuery.choices(showWaiting, showRunning), podsQuery.chips(namespaceKey)
	return v
}

func linkNotices(l *link) (notices []notice) {
	if why := l.Why(); why != "" {
		n := notice{Tone: l.health(), Title: l.Condition.Word, Message: why}
		if n.Tone == ready {
			n.Tone, n.Title = warning, "Warning"
		}
		notices = append(notices, n)
	}
	if !l.AsOf.IsZero() {
		notices = append(notices, notice{Tone: unknown, Title: "The link is cut. Its pods and figures were last reported", Age: l.AsOf})
	}
	return notices
}

func podRowOf(pod contract.PodReport) podRow {
	is := condition{waiting, cmp.Or(pod.Reason, string(pod.State))}
	switch {
	case pod.State == contract.PodFinished && pod.Reason == string(corev1.PodSucceeded):
		is.Tone = ready
	case pod.State == contract.PodFinished:
		is.Tone = failed
	case pod.Advice != "", pod.State == contract.PodRunning && pod.Reason != "":
		is.Tone = warning
	case pod.State == contract.PodRunning:
		is.Tone = ready
	}
	return podRow{pod, is}
}

func (p podRow) waits() bool { return p.State != contract.PodFinished && p.Condition.Tone != ready }

func causesOf(pods []podRow, q query) []cause {
	alike := grouped(kept(pods, podRow.waits), func(p podRow) [2]string { return [2]string{p.Condition.Word, p.Advice} })
	return mapped(alike, func(pods []podRow) cause {
		slices.SortStableFunc(pods, func(a, b podRow) int { return a.Since.Compare(b.Since) })
		names := someOf(mapped(pods, func(p podRow) ref { return ref{Text: p.Namespace + "/" + p.Name} }), 4)
		if len(pods) > 4 {
			names[len(names)-1].Href = q.with(namespaceKey, "").with(showKey, showWaiting).with(searchKey, pods[0].Condition.Word).href()
		}
		return cause{pods[0], len(pods), names}
	})
}

func narrowPods(pods []podRow, q query) []podRow {
	words, show, namespace := q.search(searchKey), q.get(showKey), q.get(namespaceKey)
	pods = kept(pods, func(p podRow) bool {
		switch {
		case namespace != "" && p.Namespace != namespace, show == showWaiting && !p.waits(), show == showRunning && p.State != contract.PodRunning:
			return false
		}
		return len(words) == 0 || words.matches(p.Namespace+"/"+p.Name, p.Node, p.HostNode, p.Condition.Word)
	})
	isFinished := func(p podRow) bool { return p.State == contract.PodFinished }
	return slices.Concat(slices.DeleteFunc(slices.Clone(pods), isFinished), kept(pods, isFinished))
}

// isListed is false when the home's pods could not be read, or not yet.
func isListed(workload status.Workload) bool {
	return workload.Coverage == status.Coverage{} || len(workload.Pods) > 0
}

func nodeRows(nodes []status.VirtualNode, workload status.Workload) []nodeRow {
	podsOn := map[string]int{}
	for _, node := range workload.Nodes {
		podsOn[node.Name] = node.Pods
	}
	return worstFirst(mapped(nodes, func(node status.VirtualNode) nodeRow {
		r := nodeRow{VirtualNode: node, Condition: condition{ready, "Ready"}, Offers: figures(node.Allocatable)}
		switch {
		case !node.Ready:
			r.Condition = condition{failed, "NotReady"}
		case node.Unschedulable:
			r.Condition = condition{paused, "Cordoned"}
		}
		if isListed(workload) {
			r.Pods = new(podsOn[node.Name])
		}
		return r
	}), func(r nodeRow) tone { return r.Condition.Tone })
}

func namespaceRows(namespaces []contract.NamespaceUsage, q query) []namespaceRow {
	rows := mapped(namespaces, func(n contract.NamespaceUsage) namespaceRow {
		requests := kept(figures(n.Requested), func(f figure) bool { return f.Name != corev1.ResourcePods })
		return namespaceRow{n, q.with(namespaceKey, n.Name).href(), n.Pods.Waiting + n.Pods.Unplaced, requests}
	})
	slices.SortStableFunc(rows, func(a, b namespaceRow) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(b.Pods.Running, a.Pods.Running))
	})
	return rows
}

// figures leaves out what there is none of.
func figures(list corev1.ResourceList) (all []figure) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if quantity := list[name]; !quantity.IsZero() {
			all = append(all, figure{name, amount(name, quantity)})
		}
	}
	return all
}
