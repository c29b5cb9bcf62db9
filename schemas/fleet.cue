package fleet

// Names the fleet. A repository has exactly one, and its name marks every object that Exclave owns.
#Fleet: {
	// The version of this schema.
	apiVersion: "exclave.dev/v1alpha1"
	// The kind of document.
	kind: "Fleet"
	// Its name, labels and annotations.
	metadata: #Metadata
	// What holds for the whole fleet.
	spec: {
		// Exclave's own image. Required once a pod of Exclave's is rendered.
		image?: #ImageReference
		// Secrets in `exclave-system` that pull the image, each as `NAME` or `{name: NAME}`.
		imagePullSecrets?: [...#DNSName | {
			// The Secret's name.
			name!: #DNSName
		}]
		// Where Flux's notification-controller runs. Renders the NetworkPolicy that lets events in.
		notifications?: {
			// The Cluster that runs it.
			cluster!: #DNSLabel
			// Its namespace there, usually `flux-system`.
			namespace!: #DNSLabel
		}
	}
}

#ImageReference: =~"^[A-Za-z0-9\\[][-A-Za-z0-9_.:/@\\[\\]]*$" & !~"://" @expect("an image (such as registry.example.com/exclave:v1)")
