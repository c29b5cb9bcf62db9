// Package fleet states the shape and the defaults of an Exclave fleet.
//
// It checks a fleet's CUE files, which fill the fields below, and YAML or JSON
// documents, which it tells apart by their kind:
//
//	cue vet -c schemas/*.cue clusters/*.cue
//	cue vet -c schemas/*.cue clusters/*.yaml
package fleet

fleet?: #Fleet
clusters: [Name=string]: #Cluster & {metadata: name: Name}
apps: [Name=string]: #App & {metadata: name: Name}
peerings: [Name=string]: #Peering & {metadata: name: Name}
policies: [Name=string]: #OffloadPolicy & {metadata: name: Name}
guardrails: [Name=string]: #Guardrail & {metadata: name: Name}

// cue vet unifies each YAML or JSON document with the root.
kind?: "Fleet" | "Cluster" | "App" | "Peering" | "OffloadPolicy" | "Guardrail"
if kind != _|_ {
	if kind == "Fleet" {#Fleet}
	if kind == "Cluster" {#Cluster}
	if kind == "App" {#App}
	if kind == "Peering" {#Peering}
	if kind == "OffloadPolicy" {#OffloadPolicy}
	if kind == "Guardrail" {#Guardrail}
}
if kind == _|_ {
	[!~"^(fleet|clusters|apps|peerings|policies|guardrails|kind)$"]: error("a CUE file fills only fleet, clusters, apps, peerings, policies and guardrails, and a YAML document needs a kind")
}

// #Document is any one YAML or JSON document.
#Document: #Fleet | #Cluster | #App | #Peering | #OffloadPolicy | #Guardrail
