package fleet

fleet: {metadata: name: "upgrade", spec: image: "example.com/exclave:v1"}
clusters: hq: spec: manifests: ["shop.yaml"]
clusters: store: spec: {
	delivery: "Pull"
	manifests: ["prices.yaml"]
	drift: ignore: [{target: kind: "Deployment", paths: ["/spec/replicas"]}]
}
peerings: stores: spec: {home: "hq", hosts: names: ["store"], quota: pods: 10, agent: {runIn: "Host", replicas: 1}}
policies: shop: spec: {home: "hq", namespaces: ["shop"], placement: "HostsOnly", apiAccess: "Host", onDisconnect: "Keep"}
