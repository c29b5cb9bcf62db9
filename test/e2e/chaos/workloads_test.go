package chaos

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/test/lab"
)

// target is a name that pods call, and says whose answer is right.
type target struct {
	name                 string
	home, namespace, app string
}

var (
	shopWeb  = target{"web.shop", hq, shop, "web"}
	batchWeb = target{"web.batch", east, batch, "web"}
	// east has a Service of this name too, which no offloaded pod may reach.
	database = target{"db.data", hq, data, "db"}
	ledger   = target{"ledger-0.ledger.shop", hq, shop, "ledger"}

	targets = []target{shopWeb, batchWeb, database, ledger}
)

// homeAPI is the target of a pod that asks its API server who it is.
const homeAPI = "kubernetes"

// caller is a pod with no controller, which serves, and calls its targets for ever.
type caller struct {
	home, namespace, name string
	calls                 []string
}

var callers = []caller{
	{hq, shop, "bare", []string{shopWeb.name, database.name, homeAPI}},
	{east, batch, "bare", []string{batchWeb.name, homeAPI}},
	{hq, data, "db", []string{shopWeb.name, ledger.name}},
	{east, data, "db", []string{batchWeb.name}},
}

// prelude starts every pod's script. A server answers with its pod's UID, and all listen
// on one port, so that a call which goes astray is answered.
const prelude = `trap 'exit 0' TERM
report() { timeout 5 wget -qO- "http://` + lab.Gateway + `/?pod=$POD&what=$1&text=$2"; }
ask() {
  if [ $1 = ` + homeAPI + ` ]; then timeout 8 kubectl auth whoami -o 'jsonpath={.status.userInfo.username}'; else timeout 3 wget -qO- http://$1:8080/; fi
}
call() { while :; do report $1 "$(ask $1)"; sleep 0.3; [ $1 != ` + homeAPI + ` ] || sleep 3; done; }
serve() { echo $POD >/tmp/index.html; httpd -p 8080 -h /tmp; }
report ` + started + `
`

// podSpec is YAML in flow style, without its braces. The volume is mounted at /mnt.
func podSpec(image, script, volume string) string {
	return fmt.Sprintf(`terminationGracePeriodSeconds: 2, volumes: [%s], containers: [{name: main, image: %q, command: [sh, -c, %q],
  env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}], volumeMounts: [{name: data, mountPath: /mnt}]}]`, volume, image, prelude+script)
}

const settingsVolume = "{name: data, secret: {secretName: settings}}"

func (c caller) id() id { return id{c.home, "Pod", c.namespace, c.name} }

func (c caller) yaml() string {
	script := fmt.Sprintf("serve; for name in %s; do call $name & done; wait", strings.Join(c.calls, " "))
	// Nothing would replace an offloaded one, and nothing may evict the others.
	spec, annotations := "restartPolicy: Never, "+podSpec(lab.KubectlImage, script, settingsVolume), ""
	if c.namespace == data {
		spec = "tolerations: [{operator: Exists, effect: NoExecute}], " + podSpec(lab.BusyboxImage, script, "{name: data, emptyDir: {}}")
		annotations = bystander + ": 'true'"
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {app: %[2]s}, annotations: {%s}}, spec: {%s}}", c.namespace, c.name, annotations, spec)
}

func deployment(namespace string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: web}, spec: {replicas: 2, revisionHistoryLimit: 1,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {%s}}}}`, namespace, podSpec(lab.BusyboxImage, "serve; sleep 2147483647 & wait", settingsVolume))
}

// statefulSet adds entries to a file in its volume, and reports each that it has written.
func statefulSet() string {
	const script = `serve; while :; do entry=$(cat /proc/sys/kernel/random/uuid); echo $entry >>/mnt/record && report ` + wrote + ` $entry; sleep 1; done & wait`
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: ledger}, spec: {serviceName: ledger,
  selector: {matchLabels: {app: ledger}}, template: {metadata: {labels: {app: ledger}}, spec: {%s}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: exclave, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]}}`,
		podSpec(lab.BusyboxImage, script, ""))
}

// job has one try, so that a pod which fails shows.
func job(namespace, image, script string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, generateName: job-}, spec: {backoffLimit: 0, ttlSecondsAfterFinished: 4,
  template: {metadata: {labels: {app: job}}, spec: {restartPolicy: Never, %s}}}}`, namespace, podSpec(image, script, settingsVolume))
}

// hostsOwn are objects of east's. Some are in the link's namespace, with its label or with a name that it wants.
var hostsOwn = []string{
	`{apiVersion: v1, kind: Service, metadata: {namespace: data, name: db}, spec: {selector: {app: db}, ports: [{name: web, port: 8080}]}}`,
	`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: taken}, spec: {selector: {app: theirs}, ports: [{port: 80}]}}`,
	`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: theirs, labels: {exclave.dev/link: hq-to-east}}, stringData: {value: theirs}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}, data: {value: theirs}}`,
}
