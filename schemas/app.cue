package fleet

// Something to deploy to some clusters. It is built, ordered, judged and rolled back on its own.
#App: {
	// The version of this schema.
	apiVersion: "exclave.dev/v1alpha1"
	// The kind of document.
	kind: "App"
	// Its name, labels and annotations. The name `manifests` is taken.
	metadata: #Metadata
	// What to deploy, where, and how.
	spec: {
		@unsupported("chart releaseName values valuesFiles: Exclave does not render Helm charts; commit the output of `helm template`, and name its folder in path")
		@unsupported("from: an App's files are in the fleet's own repository; copy them there, and name their folder in path")

		// The clusters that get it.
		clusters!: #Selector
		// A file, a folder or a kustomization.
		path!: #RepositoryPath
		// The commit or tag of this repository at which `path`, `components`, patch files and `variablesFiles` are read.
		ref?: #Ref @default("the revision's own commit")
		// The namespace of all its namespaced objects. It is made if it is missing.
		namespace?: #DNSLabel @default("each object's own")
		// Folders of kustomize components, over what `path` holds.
		components?: [...#RepositoryPath]
		// Kustomize patches, after the components.
		patches?: [...#Patch]
		// Other names, tags or digests for its images.
		images?: [...#Image]
		// Values for `${NAME}` in its objects. Giving this or `variablesFiles`, even empty, turns substitution on.
		variables?: #Variables
		// More values, each a dotenv file or the manifest of a ConfigMap or a Secret. Later files win, and `variables` win over all.
		variablesFiles?: [...#RepositoryPath]
		// What differs in some of its clusters. All that select a cluster apply, in order.
		overrides?: [...{
			@unsupported("chart values valuesFiles: Exclave does not render Helm charts; use variables or patches")

			// Which of the App's clusters. Selecting none is an error.
			clusters!: #Selector
			// Replaces the App's `ref`. `HEAD` is the revision's own commit.
			ref?: #Ref
			// Added to the App's, and win over them.
			variables?: #Variables
			// Applied after the App's.
			patches?: [...#Patch]
			// Added to the App's. One with the same `name` changes that entry.
			images?: [...#Image]
			// Replaces the App's `suspend`.
			suspend?: bool
		}]
		// Apps that must be Ready in the same cluster first. `manifests` stands for the Cluster's own.
		dependsOn?: [...#DNSLabel]
		// When it counts as Ready.
		health: {
			// False makes it Ready as soon as its objects are written.
			wait: *true | bool
			// How long new content may take to become healthy before it has failed.
			timeout: *"5m" | #Duration
			// CEL expressions that judge a kind, as in Flux's `healthCheckExprs`.
			checks?: [...{
				// The kind's group and version.
				apiVersion!: #GroupVersion
				// The kind, such as `Certificate`.
				kind!: #KindName
				// True of an object that is healthy.
				current!: #NonEmpty
				// True of an object that has failed.
				failed?: #NonEmpty
				// True of an object that is still on its way.
				inProgress?: #NonEmpty
			}]
		}
		// The account that its objects are written and pruned as.
		serviceAccount?: {
			// The account's namespace.
			namespace!: #DNSLabel
			// The account's name.
			name!: #DNSName
		} @default("the reconciler's own")
		// How new content goes from wave to wave.
		rollout: {
			// How long it must have been Ready in the lower waves.
			soak: *"0s" | #Duration
			// `Halt` keeps failed content out of later waves. `Rollback` also puts back the last healthy content.
			onFailure: *"Halt" | "Rollback"
		}
		// True stops the reconciler's writes to it. A suspended Cluster suspends all its Apps.
		suspend: *false | bool
		// What happens to its objects when they leave Git.
		prune?: "Guarded" | "Always" | "Never" @default("the Cluster's")
		// What to do about changes that did not come from Git.
		drift?: {
			// Whether they are undone, or only reported.
			mode?: "Repair" | "Report" @default("the Cluster's")
			// Fields that are left to others.
			ignore?: [...#IgnoreRule] @default("the Cluster's")
		}
	}
}

// Changes an image wherever a container uses it, as kustomize's `images` does.
#Image: {
	// The image as the manifests name it, without its tag.
	name!: #NonEmpty
	// Another name for it.
	newName?: #NonEmpty
	// Another tag.
	newTag?: #ImageTag
	// A digest, such as `sha256:...`.
	digest?: #NonEmpty
}

#Variables: {[#VariableName]: #VariableValue}

#VariableName: =~"^[A-Za-z_][A-Za-z0-9_]*$" @expect("a variable's name (letters, digits and '_', with no digit first)")

#VariableValue: string | number | bool @asWritten() @expect("text, a number, true or false (taken as it is written; \"\" is empty)")

#ImageTag: =~"^\\S+$" | number @asWritten() @expect("an image's tag (such as v1.2.3)")

#Ref: =~"^[^-./\\s~^:?*\\[\\\\][^\\s~^:?*\\[\\\\]*$" & !~"\\.\\.|@\\{" | number @asWritten() @expect("a commit's id (at least 7 digits of it) or a tag")
