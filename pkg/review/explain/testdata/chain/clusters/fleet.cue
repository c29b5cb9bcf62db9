package fleet

fleet: {metadata: name: "chain", spec: image: "example.com/exclave:v1"}

clusters: {a: {}, b: metadata: labels: near: "yes", c: {}, old: spec: state: "Retired"}

peerings: first: spec: {home: "a", hosts: {}}
peerings: second: spec: {home: "b", hosts: names: ["c"], agent: runIn: "External"}

policies: first: spec: {
	home: "a"
	namespaces: ["web"]
	hosts: matchExpressions: [{key: "near", operator: "Exists"}]
	preferHosts: [{names: ["b"]}]
	waitForRoom:      "90s"
	placement:        "PreferHome"
	namespaceMapping: "Prefixed"
	services: [{namespace: "db", name: "postgres"}]
}
policies: second: spec: {home: "b", namespaces: ["a-*"], apiAccess: "None", onDisconnect: "Reschedule", rescheduleAfter: "90s"}
