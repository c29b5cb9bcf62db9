package contract

// UnlentPriorityClass is in every host. It has the value 0 and preempts nothing. A pod whose
// class the host does not lend gets it where having no class would give the pod more than that.
const UnlentPriorityClass = "exclave-unlent"
