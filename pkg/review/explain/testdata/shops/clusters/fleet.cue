package fleet

import "list"

fleet: {metadata: name: "retail", spec: image: "example.com/exclave:v1"}

clusters: {hq: {}, "gpu-farm": metadata: labels: purpose: "training", staging: {}}

for i in list.Range(100, 397, 1) {
	clusters: "shop-\(i)": {
		metadata: labels: {tier: "shop", site: "s\(i)", law: ["eu", "eu", "uk"][mod(i, 3)]}
		spec: delivery: "Pull"
	}
}
clusters: "shop-102": spec: state: "Draining"
clusters: "shop-105": spec: state: "Lost"

peerings: shops: spec: {home: "hq", hosts: matchLabels: tier: "shop", agent: runIn: "Host"}
peerings: gpus: spec: {home: "hq", hosts: names: ["gpu-farm"], nodes: mode: "PerNode"}

policies: checkout: spec: {home: "hq", namespaces: ["checkout"], hosts: matchLabels: law: "eu", placement: "HostsOnly", apiAccess: "Host"}
policies: signage: spec: {home: "hq", namespaces: ["signage"], hosts: matchLabels: tier: "shop"}
policies: training: spec: {home: "hq", namespaces: ["ml-*"], hosts: names: ["gpu-farm"]}
