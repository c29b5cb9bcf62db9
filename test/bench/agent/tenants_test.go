package agent_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const podsPerNode, roomPerNode = 25, 110

func hash(parts ...any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, parts...))) }

func uid(parts ...any) types.UID {
	h := hash(parts...)
	return types.UID(h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:32])
}

// loopback gives addresses that lead nowhere else, since an API server may dial those that it is told of.
func loopback(i int) string { return fmt.Sprintf("127.%d.%d.%d", 1+i>>16, i>>8&255, i&255) }

func tenantNodeName(i int) string { return fmt.Sprintf("node-%04d.eu-west-1.compute.example", i) }

// lastWeek is cut to the day, so that a node's second report differs only in its heartbeat.
func lastWeek() metav1.Time {
	return metav1.NewTime(time.Now().Truncate(24*time.Hour).AddDate(0, 0, -7))
}

// tenantNode is like a cloud's: one of six sizes in one of three zones, with the 50 images that a kubelet reports.
func tenantNode(i int) *corev1.Node {
	name, zone, cores := tenantNodeName(i), "eu-west-1"+string(rune('a'+i%3)), int64(16+i/3%6*16)
	machine := fmt.Sprint("m7.", cores/4, "xlarge")
	amounts := corev1.ResourceList{
		"cpu": *resource.NewQuantity(cores, resource.DecimalSI), "memory": *resource.NewQuantity(cores<<32-int64(i%7)<<20, resource.BinarySI),
		"pods": *resource.NewQuantity(roomPerNode, resource.DecimalSI), "ephemeral-storage": resource.MustParse("100Gi"), "hugepages-1Gi": {}, "hugepages-2Mi": {},
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: uid(name), CreationTimestamp: lastWeek(),
			Labels: map[string]string{
				corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", "beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64",
				corev1.LabelTopologyZone: zone, corev1.LabelFailureDomainBetaZone: zone, "topology.disk.csi.example.com/zone": zone,
				corev1.LabelTopologyRegion: "eu-west-1", corev1.LabelFailureDomainBetaRegion: "eu-west-1",
				corev1.LabelInstanceTypeStable: machine, corev1.LabelInstanceType: machine, "cloud.example.com/instance-cpu": fmt.Sprint(cores),
				"cloud.example.com/instance-family": "m7", "cloud.example.com/instance-generation": "7", "cloud.example.com/image": "image-0123456789abcdef0",
				"karpenter.sh/capacity-type": []string{"spot", "on-demand"}[i/18%2], "karpenter.sh/nodepool": fmt.Sprint("pool-", i%20),
				"karpenter.sh/initialized": "true", "karpenter.sh/registered": "true",
			},
			Annotations: map[string]string{
				"node.alpha.kubernetes.io/ttl": "60", "volumes.kubernetes.io/controller-managed-attach-detach": "true", "karpenter.sh/nodepool-hash": hash(i % 20)[:20],
				"csi.volume.kubernetes.io/nodeid": `{"disk.csi.example.com":"i-` + hash(name)[:17] + `"}`, "alpha.kubernetes.io/provided-node-ip": loopback(i),
			},
		},
		Spec: corev1.NodeSpec{ProviderID: "cloud:///" + zone + "/i-" + hash(name)[:17]},
		Status: corev1.NodeStatus{
			Capacity: amounts, Allocatable: amounts,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback(i)}},
			NodeInfo: corev1.NodeSystemInfo{
				MachineID: hash(name, 1)[:32], SystemUUID: string(uid(name, 2)), BootID: string(uid(name, 3)), KernelVersion: "6.12.40-64.114.x86_64",
				OSImage: "Example Linux 2025.8", ContainerRuntimeVersion: "containerd://2.1.4", KubeletVersion: "v1.34.1", OperatingSystem: "linux", Architecture: "amd64",
			},
		},
	}
	for _, c := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
	} {
		c.LastHeartbeatTime, c.LastTransitionTime = metav1.Now(), lastWeek()
		node.Status.Conditions = append(node.Status.Conditions, c)
	}
	for image := range 50 {
		repository := fmt.Sprint("registry.example.com/team-", image, "/service")
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{repository + "@sha256:" + hash(image), repository + ":1.24.3"}, SizeBytes: 1 << 28})
	}
	node.ManagedFields = managedFields("kubelet", node.Labels, node.Annotations, node.Status.Allocatable, node.Status.Conditions, node.Status.NodeInfo)
	return node
}

// tenantPod is a running replica, with a sidecar, of one of 2,500 Deployments in 250 namespaces. It asks for extra millicores.
func tenantPod(i, nodes, extra int) *corev1.Pod {
	app, since := fmt.Sprint("service-", i%2500), lastWeek()
	set := app + "-" + hash(app)[:10]
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprint("tenant-", i%250), Name: set + "-" + hash(i)[:5], GenerateName: set + "-", UID: uid(i), CreationTimestamp: since,
			Labels: map[string]string{
				"app.kubernetes.io/name": app, "app.kubernetes.io/instance": app + "-production", "app.kubernetes.io/version": "1.24.3",
				"app.kubernetes.io/managed-by": "Helm", "pod-template-hash": hash(app)[:10],
			},
			Annotations:     map[string]string{"checksum/config": hash(app), "prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set, UID: uid(set), Controller: new(true), BlockOwnerDeletion: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: tenantNodeName(i % nodes), ServiceAccountName: app,
			Tolerations: []corev1.Toleration{
				{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
				{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
			},
			Volumes: []corev1.Volume{
				{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: app}}}},
				{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: app + "-tls"}}},
				{Name: "kube-api-access", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
					{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
					{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}},
				}}}},
			},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: corev1.PodQOSBurstable, StartTime: &since, HostIP: loopback(i % nodes), PodIP: loopback(nodes + i)},
	}
	for n, name := range []string{"main", "proxy"} {
		c := corev1.Container{
			Name: name, Image: "registry.example.com/" + app + "/" + name + ":1.24.3", Args: []string{"--config=/etc/config/settings.yaml", "--log-format=json"},
			Ports:          []corev1.ContainerPort{{Name: name, ContainerPort: int32(8080 + n)}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString(name)}}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				"cpu": *resource.NewMilliQuantity(int64(10+i%2500%47*5+extra), resource.DecimalSI), "memory": *resource.NewQuantity(int64(1+i%2500%53)<<24, resource.BinarySI),
			}},
		}
		for e := range 12 - 8*n {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("UPSTREAM_ADDRESS_", e), Value: fmt.Sprint("https://service-", e, ".", pod.Namespace, ".svc:8443")})
		}
		for _, volume := range pod.Spec.Volumes {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: "/etc/" + volume.Name, ReadOnly: true})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, c)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: name, Image: c.Image, ImageID: c.Image + "@sha256:" + hash(c.Image), ContainerID: "containerd://" + hash(i, name), Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}},
		})
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: since})
	}
	pod.ManagedFields = managedFields("kube-controller-manager", pod.Labels, pod.Annotations, pod.Spec, pod.Status.Conditions)
	return pod
}

// managedFields stands in for a manager's record, which is about as long as the JSON of the fields that it names.
func managedFields(manager string, fields ...any) []metav1.ManagedFieldsEntry {
	encoded, _ := json.Marshal(map[string][]any{"f:fields": fields}) // These are the API's own types.
	return []metav1.ManagedFieldsEntry{{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(encoded)),
	}}
}
