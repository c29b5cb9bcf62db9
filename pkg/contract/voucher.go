package contract

// VoucherAnnotation holds the UIDs of the pods whose tokens a link may ask for,
// separated by spaces. The link writes it, and admission sees that they are its own.
const VoucherAnnotation = "exclave.dev/vouches-for"

// VoucherName names the account that carries a link's VoucherAnnotation in a home
// namespace. It has no rights, and no pod runs as it.
func VoucherName(id string) string { return "exclave-voucher-" + id }
