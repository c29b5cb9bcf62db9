package fleet

// A rule that some Apps, or the policies of some namespaces, must keep. It fails validation, where a selector would only filter.
#Guardrail: {
	// The version of this schema.
	apiVersion: "exclave.dev/v1alpha1"
	// The kind of document.
	kind: "Guardrail"
	// Its name, labels and annotations.
	metadata: #Metadata
	// What it guards, and the rules.
	spec: {
		// The namespaces that it guards. One that matches no policy is an error.
		namespaces?: [#NamespaceGlob, ...#NamespaceGlob] @default("all")
		// Their home must match this.
		homeMustMatch?: #Selector
		// Every host that they can reach, through any chain of links, must match this.
		hostsMustMatch?: #Selector
		// The values of `apiAccess` that their policies may have.
		apiAccess?: [#APIAccessMode, ...#APIAccessMode]
		// `cluster`, or a label that every host must carry. After the loss of any one cluster, or of all that share a value of the label, they still have a host and its agent.
		surviveLossOf?: #LabelKey
		// Apps that must have a `serviceAccount`, by their own names and labels. `namespaces` does not narrow it.
		requireServiceAccountFor?: #Selector
	}
}

#APIAccessMode: "Home" | "Host" | "None"
