package render_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/test/lab"
)

const (
	aClaim  = "v1 PersistentVolumeClaim "
	aVolume = "v1 PersistentVolume /"
)

func claim(name, link string, spec ...string) *unstructured.Unstructured {
	spec = append(spec, "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}")
	return newObject(aClaim+name, link, "spec: {"+strings.Join(spec, ", ")+"}")
}

func volume(name, link string, spec ...string) *unstructured.Unstructured {
	spec = append(spec, "accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}")
	return newObject(aVolume+name, link, "spec: {"+strings.Join(spec, ", ")+"}")
}

func volumesAtHome(t *testing.T, c *lab.Cluster) {
	const (
		own, other     = "home-to-host", "home-to-pooled"
		ours, theirs   = "exclave-1." + own, "exclave-2." + other
		fresh          = "exclave-3." + own
		standIn        = "csi: {driver: volumes.exclave.dev, volumeHandle: id}"
		folder         = "hostPath: {path: /data}"
		inShop         = "claimRef: {namespace: shop, name: new, uid: '3'}"
		grown          = `{"status":{"capacity":{"storage":"2Gi"}}}`
		classed        = `{"spec":{"storageClassName":"exclave"}}`
		notStandIn     = "must have the driver"
		notForOneClaim = "must be for one claim"
		notOwnClaim    = "only report on the claims of its own"
	)
	seed(t, c, volume(ours, own, standIn, inShop), volume(theirs, other, standIn), volume("real", "", folder),
		claim("shop/ours", "", "volumeName: "+ours), claim("shop/theirs", "", "volumeName: "+theirs), claim("shop/real", "", "volumeName: real"),
		claim("shop/new", ""), claim("bank/new", ""))
	link := as(t, c, "exclave-link-"+own)

	tryAll(t, []attempt{
		{link, "offers its volume to no other claim", patch(aVolume+ours, `{"metadata":{"annotations":{"pv.kubernetes.io/bound-by-controller":"yes"}}}`), "stay with its one claim"},
		{link, "makes a stand-in", create(volume(fresh, own, standIn, inShop)), allowed},
		{link, "makes no hostPath volume", create(volume(fresh, own, folder, inShop)), notStandIn},
		{link, "makes no volume of a real driver", create(volume(fresh, own, "csi: {driver: disks.example.com, volumeHandle: id}", inShop)), notStandIn},
		{link, "makes no volume in another link's name", create(volume("exclave-3."+other, own, standIn, inShop)), notStandIn},
		{link, "makes no volume without its label", create(volume(fresh, "", standIn, inShop)), notLabelled},
		{link, "makes no volume for any claim", create(volume(fresh, own, standIn)), notForOneClaim},
		{link, "makes no volume for a claim to come", create(volume(fresh, own, standIn, "claimRef: {namespace: shop, name: new}")), notForOneClaim},
		{link, "makes no volume for another namespace", create(volume(fresh, own, standIn, "claimRef: {namespace: bank, name: new, uid: '3'}")), notForOneClaim},
		{link, "grows its volume", patch(aVolume+ours, `{"spec":{"capacity":{"storage":"2Gi"}}}`), allowed},
		{link, "moves its volume to no other claim", patch(aVolume+ours, `{"spec":{"claimRef":{"namespace":"bank"}}}`), notForOneClaim},
		{link, "does not release its volume", patchStatus(aVolume+ours, `{"status":{"phase":"Released"}}`), byRBAC},
		{link, "deletes its volume", remove(aVolume + ours), allowed},
		{link, "deletes no other link's volume", remove(aVolume + theirs), notLabelled},
		{link, "deletes no real volume", remove(aVolume + "real"), notLabelled},
		{link, "changes no real volume", patch(aVolume+"real", touch), "a link"},

		{link, "gives its class to a claim with none", patch(aClaim+"shop/new", classed), allowed},
		{link, "says so", patch(aClaim+"shop/new", `{"metadata":{"annotations":{"exclave.dev/classified":"now"}},"spec":{"storageClassName":"exclave"}}`), allowed},
		{link, "says nothing else", patch(aClaim+"shop/new", `{"metadata":{"annotations":{"exclave.dev/adopt-volume":"id"}},"spec":{"storageClassName":"exclave"}}`), "metadata"},
		{link, "gives a claim no other class", patch(aClaim+"shop/new", `{"spec":{"storageClassName":"dear"}}`), notOwnClaim},
		{link, "points no claim at a volume", patch(aClaim+"shop/new", `{"spec":{"storageClassName":"exclave","volumeName":"real"}}`), notOwnClaim},
		{link, "gives no bound claim a class", patch(aClaim+"shop/real", classed), notOwnClaim},
		{link, "reports on its claim", patchStatus(aClaim+"shop/ours", grown), allowed},
		{link, "reports on no other link's claim", patchStatus(aClaim+"shop/theirs", grown), notOwnClaim},
		{link, "reports on no claim of home's", patchStatus(aClaim+"shop/real", grown), notOwnClaim},
		{link, "gives no claim an owner", patchStatus(aClaim+"shop/ours", `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"a","uid":"1"}]}}`), "metadata"},
		{link, "makes a claim for one of the hostClaims", create(claim("shop/images", own, "storageClassName: exclave")), allowed},
		{link, "makes no other claim", create(claim("shop/more", own, "storageClassName: exclave")), "only for a name in hostClaims"},
		{link, "gives that claim no class of home's", create(claim("shop/images", own, "storageClassName: dear")), "only for a name in hostClaims"},
		{link, "gives that claim no volume of home's", create(claim("shop/images", own, "storageClassName: exclave, volumeName: real")), "only for a name in hostClaims"},
		{link, "makes no claim in another namespace", create(claim("bank/images", own, "storageClassName: exclave")), byRBAC},
		{link, "deletes no claim", remove(aClaim + "shop/ours"), byRBAC},
		{link, "reads no other namespace's claim", get(aClaim + "bank/new"), byRBAC},
		{c.Client, "others still make volumes", create(volume("more", "", folder)), allowed},
	})
}

func volumesInTheHost(t *testing.T, c *lab.Cluster) {
	const own, class, notEmpty, notTheClass = "home-to-host", "storageClassName: disks", "a new, empty volume", "hosting.storageClass"
	seed(t, c, claim("shop/own", own, class), claim("shop/local", ""), claim("shop/images", ""), volume("real", "", "hostPath: {path: /data}"))
	link := as(t, c, "exclave-link-"+own)
	annotated := claim("shop/new", own, class)
	annotated.SetAnnotations(map[string]string{"volume.beta.kubernetes.io/storage-class": "dear"})

	mounting := func(claim string) request {
		return create(pod("shop/new", own, "", "volumes: [{name: data, persistentVolumeClaim: {claimName: "+claim+"}}]"))
	}

	tryAll(t, []attempt{
		{link, "mounts its claim", mounting("own"), allowed},
		{link, "mounts one of the hostClaims", mounting("images"), allowed},
		{link, "mounts no other claim of the host's", mounting("local"), "lists it in hostClaims"},
		{link, "changes none of the hostClaims", patch(aClaim+"shop/images", touch), notLabelled},
		{link, "deletes none of the hostClaims", remove(aClaim + "shop/images"), notLabelled},
		{link, "makes none of the hostClaims", create(claim("shop/texts", own, class)), "for the host's own claim"},
		{link, "makes a claim", create(claim("shop/new", own, class)), allowed},
		{link, "asks for a listed class", create(claim("shop/new", own, "storageClassName: fast")), allowed},
		{link, "changes its claim", patch(aClaim+"shop/own", touch), allowed},
		{link, "deletes its claim", remove(aClaim + "shop/own"), allowed},
		{link, "asks for no other class", create(claim("shop/new", own, "storageClassName: dear")), notTheClass},
		{link, "asks for none by annotation", create(annotated), notTheClass},
		{link, "asks for no classless volume", create(claim("shop/new", own)), notTheClass},
		{link, "names no volume", create(claim("shop/new", own, class, "volumeName: real")), notEmpty},
		{link, "names no volume later", patch(aClaim+"shop/own", `{"spec":{"volumeName":"real"}}`), notEmpty},
		{link, "clones no claim", create(claim("shop/new", own, class, "dataSource: {kind: PersistentVolumeClaim, name: local}")), notEmpty},
		{link, "has no claim made for it", create(pod("shop/new", own, "", "volumes: [{name: data, ephemeral: {volumeClaimTemplate:"+
			" {spec: {storageClassName: dear, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]")), "claims itself"},
		{link, "deletes no claim of the host's", remove(aClaim + "shop/local"), notLabelled},
		{link, "makes no claim elsewhere", create(claim("bank/new", own, class)), byRBAC},
		{link, "makes no volume", create(volume("new", own, "hostPath: {path: /data}")), byRBAC},
		{link, "deletes no volume", remove(aVolume + "real"), byRBAC},
	})
}

// defaultStorage covers a host that has no hosting.storageClass.
func defaultStorage(t *testing.T, c *lab.Cluster) {
	const own, notTheClass, folder = "host-to-rival", "hosting.storageClass", "hostPath: {path: /data}"
	link := as(t, c, "exclave-link-"+own)
	tryAll(t, []attempt{{link, "asks for no classless volume", create(claim("one/new", own)), notTheClass}})

	seed(t, c, newObject("storage.k8s.io/v1 StorageClass /standard", "", "provisioner: example.com/disks", "metadata: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}"),
		volume("backup", "", folder, "storageClassName: standard"), volume("offered", "", folder, "storageClassName: static"))
	forged := claim("one/new", own, "storageClassName: manual")
	forged.Object["metadata"].(map[string]any)["managedFields"] = []any{map[string]any{}}
	// This is how the binder and the scheduler give a claim an Available volume.
	chosen := func(namespace string) string {
		return `{"metadata":{"annotations":{"pv.kubernetes.io/bound-by-controller":"yes"}},"spec":{"claimRef":{"namespace":"` + namespace + `","name":"new"}}}`
	}
	tryAll(t, []attempt{
		{link, "gets the default class", create(claim("one/new", own)), allowed},
		{link, "names a listed class", create(claim("one/new", own, "storageClassName: static")), allowed},
		{link, "names no other class", create(claim("one/new", own, "storageClassName: manual")), notTheClass},
		{link, "passes none off as the default", create(forged), notTheClass},
		{link, "names no empty class", create(claim("one/new", own, "storageClassName: ''")), notTheClass},
		{c.Client, "gets no Available volume of the default class", patch(aVolume+"backup", chosen("one")), "an existing volume only if"},
		{c.Client, "gets one of a listed class", patch(aVolume+"offered", chosen("one")), allowed},
		{c.Client, "the host's own claims get any", patch(aVolume+"backup", chosen("default")), allowed},
		{c.Client, "the host may reserve one for it", patch(aVolume+"backup", `{"spec":{"claimRef":{"namespace":"one","name":"new"}}}`), allowed},
	})
}
