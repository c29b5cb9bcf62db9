package contract

// A ResourceQuota counts one namespace, and a Peering's quota counts all of a link's. So a link
// divides its quota into shares, which it writes on its term account. The host's admission lets
// a namespace's use grow only within its share, and only while the shares add up to the quota or less.
const (
	// QuotaName names the ResourceQuota in each mapped namespace.
	QuotaName = "exclave"
	// SharedQuotaLabel is on those of them that are held to a share.
	SharedQuotaLabel = "exclave.dev/shared-quota"
	// SharesAnnotation holds " NAMESPACE:RESOURCE=AMOUNT" for each share that is not zero.
	// An amount is a whole number: of thousandths for CPU, and of units for the rest.
	SharesAnnotation = "exclave.dev/quota-shares"
	// OverShare is what admission says of a request that would pass a namespace's share.
	OverShare = "exceeded quota: the namespace has used its share of the Peering's quota, which counts all the link's namespaces"
)
