package report

// MayQuote is true when a pod's message is a kubelet's or a webhook's, which may repeat any value in the pod.
func (p Pod) MayQuote() bool { return p.quotes }

// WithoutQuotes returns the pod with no such words.
func (p Pod) WithoutQuotes() Pod {
	p.PodReport = forStoring(&p, p.Reason)
	return p
}
