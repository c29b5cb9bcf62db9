---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: mlops
    pod-security.kubernetes.io/enforce: restricted
  name: exclave-system
spec: {}
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: kube-exclave-control-to-gpu-east
spec: {}
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: kube-exclave-control-to-gpu-west
spec: {}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-addresses
  namespace: kube-exclave-control-to-gpu-east
spec:
  hard:
    services: 1k
---
apiVersion: v1
kind: ResourceQuota
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-addresses
  namespace: kube-exclave-control-to-gpu-west
spec:
  hard:
    services: 1k
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-certificates
spec:
  matchConditions:
  - expression: request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
    name: links-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - certificates.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - certificatesigningrequests
  validations:
  - expression: '''server auth'' in object.spec.usages && object.spec.usages.all(usage,
      usage in [''digital signature'', ''key encipherment'', ''server auth''])'
    message: a link may ask only for a serving certificate
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-home-volumes
spec:
  matchConditions:
  - expression: request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && !authorizer.group('').resource('persistentvolumeclaims').namespace(request.?namespace.orValue('')).check('delete').allowed()
    name: links-at-home
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - persistentvolumes
      - persistentvolumeclaims
      - persistentvolumeclaims/status
  validations:
  - expression: '!variables.volume || variables.spec.?csi.?driver.orValue('''') ==
      ''volumes.exclave.dev'' && object.metadata.name.startsWith(''exclave-'') &&
      object.metadata.name.endsWith(''.'' + variables.link)'
    message: a link's volume must have the driver volumes.exclave.dev and one of its
      own names
    reason: Forbidden
  - expression: '!variables.volume || (oldObject != null ? variables.spec.?claimRef
      == variables.was.?claimRef : variables.spec.?claimRef.?uid.orValue('''') !=
      '''' && variables.spec.claimRef.?namespace.orValue('''') != '''' && authorizer.group('''').resource(''persistentvolumeclaims'').namespace(variables.spec.claimRef.namespace).check(''amend'').allowed())'
    message: a link's volume must be for one claim, in a namespace that it serves
    reason: Forbidden
  - expression: '!variables.volume || !(''pv.kubernetes.io/bound-by-controller'' in
      variables.notes) || oldObject != null && ''pv.kubernetes.io/bound-by-controller''
      in variables.oldNotes'
    message: a link's volume must stay with its one claim
    reason: Forbidden
  - expression: '!variables.newClaim || authorizer.group(''exclave.dev'').resource(''hostclaims'').namespace(request.namespace).name(object.metadata.name).check(''serve'').allowed()
      && variables.spec.?storageClassName.orValue('''') == ''exclave'' && !has(variables.spec.volumeName)
      && size(variables.notes) == 0'
    message: a link may make a claim at home only for a name in hostClaims, with the
      class exclave
    reason: Forbidden
  - expression: variables.volume || variables.newClaim || dyn(object).metadata.?labels
      == dyn(oldObject).metadata.?labels && dyn(object).metadata.?finalizers == dyn(oldObject).metadata.?finalizers
      && dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences
      && variables.oldNotes.all(key, key in variables.notes || key == 'volume.kubernetes.io/selected-node')
      && variables.notes.all(key, key == 'exclave.dev/classified' || key in variables.oldNotes
      && variables.oldNotes[key] == variables.notes[key])
    message: a link may not change a claim's metadata
    reason: Forbidden
  - expression: 'variables.volume || variables.newClaim || (request.?subResource.orValue('''')
      == ''status'' ? variables.was.?volumeName.orValue('''').startsWith(''exclave-'')
      && variables.was.?volumeName.orValue('''').endsWith(''.'' + variables.link)
      : !has(variables.was.volumeName) && !has(variables.spec.volumeName) && variables.spec.?storageClassName.orValue('''')
      == ''exclave'')'
    message: a link may only report on the claims of its own volumes, and give its
      class to a claim that has none
    reason: Forbidden
  variables:
  - expression: request.userInfo.username.substring(50)
    name: link
  - expression: request.resource.resource == 'persistentvolumes'
    name: volume
  - expression: '!variables.volume && oldObject == null'
    name: newClaim
  - expression: dyn(object).spec
    name: spec
  - expression: dyn(oldObject).spec
    name: was
  - expression: dyn(object).metadata.?annotations.orValue({})
    name: notes
  - expression: dyn(oldObject).metadata.?annotations.orValue({})
    name: oldNotes
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-link-budgets
spec:
  matchConditions:
  - expression: request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
    name: links-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - poddisruptionbudgets/status
  validations:
  - expression: object.status.disruptionsAllowed <= oldObject.status.disruptionsAllowed
      && dyn(object).metadata.?labels == dyn(oldObject).metadata.?labels && dyn(object).metadata.?annotations
      == dyn(oldObject).metadata.?annotations && dyn(object).metadata.?finalizers
      == dyn(oldObject).metadata.?finalizers && dyn(object).metadata.?ownerReferences
      == dyn(oldObject).metadata.?ownerReferences && object.status.?observedGeneration
      == oldObject.status.?observedGeneration && object.status.?currentHealthy ==
      oldObject.status.?currentHealthy && object.status.?desiredHealthy == oldObject.status.?desiredHealthy
      && object.status.?expectedPods == oldObject.status.?expectedPods
    message: a link may only reserve evictions in a budget
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-link-pods
spec:
  matchConditions:
  - expression: '(request.userInfo.username.startsWith(''system:serviceaccount:exclave-system:exclave-link-'')
      && params != null && (request.resource.resource == ''pods'' ? params.metadata.name
      == request.name : object.metadata.?annotations[?''exclave.dev/vouches-for''].orValue('''').contains(params.metadata.uid)))
      && !(request.resource.resource != ''pods'' && params.spec.?nodeName.orValue('''')
      == '''' && params.?metadata.?labels[?''exclave.dev/sent-to''].orValue('''')
      == request.userInfo.username.substring(50) || (params.spec.?nodeName.orValue('''')
      == '''' ? authorizer.group(''exclave.dev'').resource(''unscheduled'').namespace(request.namespace)
      : authorizer.group(''exclave.dev'').resource(''nodes'').name(params.spec.?nodeName.orValue('''').contains(''.'')
      ? ''*'' + params.spec.?nodeName.orValue('''').substring(params.spec.?nodeName.orValue('''').lastIndexOf(''.''))
      : params.spec.?nodeName.orValue(''''))).check(''vouch'').allowed())'
    name: links-only-and-these-pods
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - pods/eviction
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - serviceaccounts
  paramKind:
    apiVersion: v1
    kind: Pod
  validations:
  - expression: 'request.resource.resource != ''pods'' && params.spec.?nodeName.orValue('''')
      == '''' && params.?metadata.?labels[?''exclave.dev/sent-to''].orValue('''')
      == request.userInfo.username.substring(50) || (params.spec.?nodeName.orValue('''')
      == '''' ? authorizer.group(''exclave.dev'').resource(''unscheduled'').namespace(request.namespace)
      : authorizer.group(''exclave.dev'').resource(''nodes'').name(params.spec.?nodeName.orValue('''').contains(''.'')
      ? ''*'' + params.spec.?nodeName.orValue('''').substring(params.spec.?nodeName.orValue('''').lastIndexOf(''.''))
      : params.spec.?nodeName.orValue(''''))).check(''vouch'').allowed()'
    message: a link may evict, and vouch for, only its own pods
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-link-tokens
spec:
  matchConditions:
  - expression: (request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && dyn(object).spec.?boundObjectRef.?kind.orValue('') == 'Pod') && !(dyn(object).spec.boundObjectRef.?uid.orValue('')
      != '' && params.metadata.?annotations[?'exclave.dev/vouches-for'].orValue('').contains(dyn(object).spec.boundObjectRef.?uid.orValue('')))
    name: links-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - serviceaccounts/token
  paramKind:
    apiVersion: v1
    kind: ServiceAccount
  validations:
  - expression: dyn(object).spec.boundObjectRef.?uid.orValue('') != '' && params.metadata.?annotations[?'exclave.dev/vouches-for'].orValue('').contains(dyn(object).spec.boundObjectRef.?uid.orValue(''))
    message: a link may ask for the tokens of only its own pods, which its voucher
      must list by UID
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-links
spec:
  matchConditions:
  - expression: '(request.userInfo.username.startsWith(''system:serviceaccount:exclave-system:exclave-link-''))
      && !(request.resource.group == '''' ? (request.?subResource.orValue('''') ==
      ''status'' ? request.resource.resource == ''pods'' && oldObject.spec.?nodeName.orValue('''')
      != '''' && object.?metadata.?labels[?''exclave.dev/link''].orValue('''') ==
      oldObject.?metadata.?labels[?''exclave.dev/link''].orValue('''') && (oldObject.?metadata.?labels[?''exclave.dev/served-by''].orValue('''')
      == request.userInfo.username.substring(50) || (oldObject.spec.?nodeName.orValue('''')
      == '''' ? authorizer.group(''exclave.dev'').resource(''unscheduled'').namespace(request.namespace)
      : authorizer.group(''exclave.dev'').resource(''nodes'').name(oldObject.spec.?nodeName.orValue('''').contains(''.'')
      ? ''*'' + oldObject.spec.?nodeName.orValue('''').substring(oldObject.spec.?nodeName.orValue('''').lastIndexOf(''.''))
      : oldObject.spec.?nodeName.orValue(''''))).check(''serve'').allowed()) && (object.status.?podIPs.orValue([]).all(ip,
      ip in oldObject.status.?podIPs.orValue([])) || authorizer.group(''exclave.dev'').resource(''pods'').check(''address'').allowed())
      : (request.?subResource.orValue('''') == '''' && request.resource.resource in
      [''pods'', ''events''] || request.?subResource.orValue('''') == '''' && request.resource.resource
      == ''secrets'' && (object == null || object.?type.orValue('''') != ''kubernetes.io/service-account-token'')
      || request.?subResource.orValue('''') == ''token'' && object.spec.?boundObjectRef.?kind.orValue('''')
      == ''Pod'') && (object == null || object.?metadata.?labels[?''exclave.dev/link''].orValue('''')
      == request.userInfo.username.substring(50)) && (oldObject == null || oldObject.?metadata.?labels[?''exclave.dev/link''].orValue('''')
      == request.userInfo.username.substring(50)) && (request.?namespace.orValue('''')
      != ''kube-node-lease'' || oldObject != null)) : request.resource.group == ''coordination.k8s.io''
      && request.resource.resource == ''leases'' && request.?namespace.orValue('''')
      == ''kube-node-lease'' && (object == null || object.?metadata.?labels[?''exclave.dev/link''].orValue('''')
      == request.userInfo.username.substring(50)) && (oldObject == null || oldObject.?metadata.?labels[?''exclave.dev/link''].orValue('''')
      == request.userInfo.username.substring(50)) && (request.?namespace.orValue('''')
      != ''kube-node-lease'' || oldObject != null))'
    name: links-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - '*/*'
  validations:
  - expression: variables.wasOwn && variables.isOwn || variables.homePod || variables.renewal
      || oldObject == null && request.resource.group in ['authentication.k8s.io',
      'authorization.k8s.io', 'certificates.k8s.io'] || authorizer.group(request.resource.group).resource(request.resource.resource).subresource(variables.subresource).namespace(variables.space).name(variables.name).check('amend').allowed()
      || object != null && oldObject != null && authorizer.group(request.resource.group).resource(request.resource.resource).subresource(variables.subresource).namespace(variables.space).name(variables.name).check('report').allowed()
      && dyn(oldObject).all(field, field == 'status' || field in dyn(object)) && dyn(object).all(field,
      field in ['status', 'metadata'] || field in dyn(oldObject) && dyn(object)[field]
      == dyn(oldObject)[field]) && dyn(object).metadata.?labels == dyn(oldObject).metadata.?labels
      && dyn(object).metadata.?annotations == dyn(oldObject).metadata.?annotations
      && dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences
      && dyn(object).metadata.?finalizers == dyn(oldObject).metadata.?finalizers &&
      dyn(object).metadata.?generateName == dyn(oldObject).metadata.?generateName
    message: a link may write only objects that carry its own exclave.dev/link label
    reason: Forbidden
  - expression: '!variables.homePod || oldObject != null && oldObject.?metadata.?labels[?''exclave.dev/served-by''].orValue('''')
      == variables.link || variables.placing || variables.servesNode'
    message: a link may write only its own pods
    reason: Forbidden
  - expression: variables.resource != '/nodes' || object == null || (oldObject !=
      null || variables.servesNode) && authorizer.group('exclave.dev').resource('hosts').name(object.?metadata.?labels[?'exclave.dev/host'].orValue('')).check('serve').allowed()
      && (object.?spec.?taints.orValue([]).exists(t, t.key == 'exclave.dev/virtual'
      && t.effect == 'NoSchedule') || oldObject != null && !oldObject.?spec.?taints.orValue([]).exists(t,
      t.key == 'exclave.dev/virtual' && t.effect == 'NoSchedule'))
    message: a link's node must have one of its own names, its host's label and the
      exclave.dev/virtual taint
    reason: Forbidden
  - expression: variables.resource != '/nodes' || object == null || oldObject == null
      || oldObject.?metadata.?labels[?'exclave.dev/node-mode'].orValue('') == 'PerNode'
      || oldObject.?metadata.?labels[?'exclave.dev/node-mode'].orValue('') == object.?metadata.?labels[?'exclave.dev/node-mode'].orValue('')
      && object.metadata.labels.all(key, !key.startsWith('policy.exclave.dev/') ||
      key in oldObject.metadata.labels)
    message: a link may not open a rendered node to more policies
    reason: Forbidden
  - expression: variables.space != 'kube-node-lease' || oldObject != null || variables.servesNode
    message: a link may write only the Leases of its own nodes
    reason: Forbidden
  - expression: variables.resource != '/secrets' || object == null || object.?type.orValue('')
      != 'kubernetes.io/service-account-token'
    message: a link may not make a Secret that the cluster would fill with an account's
      token
    reason: Forbidden
  - expression: variables.subresource != 'token' || variables.renewal || object.spec.?boundObjectRef.?kind.orValue('')
      == 'Pod'
    message: a link may ask only for tokens that are bound to a pod
    reason: Forbidden
  - expression: variables.resource != '/services' || object == null || object.spec.type
      in ['ClusterIP', 'ExternalName'] && size(object.spec.?externalIPs.orValue([]))
      == 0
    message: a link's Service may have only a cluster address
    reason: Forbidden
  - expression: variables.resource != 'discovery.k8s.io/endpointslices' || variables.space
      != 'default' || object == null || object.?metadata.?labels[?'kubernetes.io/service-name'].orValue('')
      != 'kubernetes'
    message: a link may not add to the API server's endpoints
    reason: Forbidden
  - expression: variables.resource != '/endpoints' || !(variables.space == 'default'
      && variables.name == 'kubernetes') && dyn(object).metadata.?labels == dyn(oldObject).metadata.?labels
      && dyn(object).metadata.?annotations == dyn(oldObject).metadata.?annotations
      && dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences
      && dyn(object).metadata.?finalizers == dyn(oldObject).metadata.?finalizers &&
      object.?subsets.orValue([]).filter(s, (s.?addresses.orValue([]) + s.?notReadyAddresses.orValue([])).exists(a,
      a.?targetRef.?fieldPath.orValue('') != 'exclave.dev/link=' + variables.link))
      == oldObject.?subsets.orValue([]).filter(s, (s.?addresses.orValue([]) + s.?notReadyAddresses.orValue([])).exists(a,
      a.?targetRef.?fieldPath.orValue('') != 'exclave.dev/link=' + variables.link))
    message: a link may change only its own addresses in an Endpoints, and has none
      in the API server's
    reason: Forbidden
  - expression: '!variables.homePod || variables.subresource != ''status'' || object.status.?podIPs.orValue([]).all(ip,
      ip in oldObject.status.?podIPs.orValue([])) || authorizer.group(''exclave.dev'').resource(''pods'').check(''address'').allowed()'
    message: only a Routed or Gateway link may give a pod an address
    reason: Forbidden
  - expression: 'variables.space != ''exclave-system'' || object == null || !(variables.resource
      in [''/configmaps'', ''coordination.k8s.io/leases'']) || object.?metadata.?labels[?''exclave.dev/config''].orValue('''')
      == '''' && variables.name == (variables.resource == ''/configmaps'' ? ''exclave-status-''
      : ''exclave-link-'') + variables.link'
    message: in exclave-system a link may write only its own status and its own Lease
    reason: Forbidden
  - expression: '!variables.homePod || request.operation != ''UPDATE'' || object.?metadata.?labels[?''exclave.dev/link''].orValue('''')
      == oldObject.?metadata.?labels[?''exclave.dev/link''].orValue('''')'
    message: a link may not change a home pod's exclave.dev/link label
    reason: Forbidden
  - expression: '!variables.edits || variables.placing'
    message: a link may edit a pod only while that pod awaits the placer
    reason: Forbidden
  - expression: '!variables.placing || variables.edits && object.metadata.?labels.orValue({})
      == oldObject.metadata.?labels.orValue({}) && object.metadata.?annotations.orValue({})
      == oldObject.metadata.?annotations.orValue({}) && object.spec.?tolerations.orValue([])
      == oldObject.spec.?tolerations.orValue([]) && object.spec.?nodeSelector.orValue({})
      == oldObject.spec.?nodeSelector.orValue({}) || authorizer.group(''exclave.dev'').resource(''policies'').namespace(variables.space).name(oldObject.?metadata.?labels[?''exclave.dev/placed-by''].orValue('''')).check(''place'').allowed()'
    message: a link may place only the pods of its own policies
    reason: Forbidden
  - expression: '!variables.placing || object.metadata.?labels.orValue({}).all(key,
      key in [''exclave.dev/sent-to''] || key in oldObject.metadata.?labels.orValue({})
      && object.metadata.?labels.orValue({})[key] == oldObject.metadata.?labels.orValue({})[key])
      && oldObject.metadata.?labels.orValue({}).all(key, key in [''exclave.dev/sent-to'']
      || key in object.metadata.?labels.orValue({})) && object.metadata.?annotations.orValue({}).all(key,
      key in [''exclave.dev/assignment''] || key in oldObject.metadata.?annotations.orValue({})
      && object.metadata.?annotations.orValue({})[key] == oldObject.metadata.?annotations.orValue({})[key])
      && oldObject.metadata.?annotations.orValue({}).all(key, key in [''exclave.dev/assignment'']
      || key in object.metadata.?annotations.orValue({})) && dyn(object).metadata.?finalizers
      == dyn(oldObject).metadata.?finalizers && dyn(object).metadata.?ownerReferences
      == dyn(oldObject).metadata.?ownerReferences && object.status.?phase == oldObject.status.?phase
      && object.status.?podIPs == oldObject.status.?podIPs'
    message: a link that places a pod may record only where it goes, and why it waits
    reason: Forbidden
  - expression: '!variables.edits || dyn(object.spec).all(key, key in [''tolerations'',
      ''schedulingGates'', ''nodeSelector''] || key in dyn(oldObject.spec) && dyn(object.spec)[key]
      == dyn(oldObject.spec)[key]) && dyn(oldObject.spec).all(key, key in [''tolerations'',
      ''schedulingGates'', ''nodeSelector''] || key in dyn(object.spec)) && object.spec.?nodeSelector.orValue({}).all(key,
      key in [''exclave.dev/host''] || key in oldObject.spec.?nodeSelector.orValue({})
      && object.spec.?nodeSelector.orValue({})[key] == oldObject.spec.?nodeSelector.orValue({})[key])
      && oldObject.spec.?nodeSelector.orValue({}).all(key, key in [''exclave.dev/host'']
      || key in object.spec.?nodeSelector.orValue({})) && object.spec.?tolerations.orValue([]).all(t,
      t in oldObject.spec.?tolerations.orValue([]) || t.?key.orValue('''') == ''exclave.dev/virtual'')
      && oldObject.spec.?schedulingGates.orValue([]).all(g, g in object.spec.?schedulingGates.orValue([])
      || g.name == ''exclave.dev/placer'')'
    message: a link that places a pod may only let it onto virtual nodes, and lift
      the gate exclave.dev/placer
    reason: Forbidden
  variables:
  - expression: request.userInfo.username.substring(50)
    name: link
  - expression: request.resource.group + '/' + request.resource.resource
    name: resource
  - expression: request.?subResource.orValue('')
    name: subresource
  - expression: request.?namespace.orValue('')
    name: space
  - expression: '(object != null ? object : oldObject).?metadata.?name.orValue('''')'
    name: name
  - expression: oldObject == null || oldObject.?metadata.?labels[?'exclave.dev/link'].orValue('')
      == variables.link
    name: wasOwn
  - expression: object == null || object.?metadata.?labels[?'exclave.dev/link'].orValue('')
      == variables.link
    name: isOwn
  - expression: 'variables.resource != ''/pods'' ? variables.name : variables.subresource
      == ''binding'' ? object.target.name : oldObject.spec.?nodeName.orValue('''')'
    name: node
  - expression: '(variables.node == '''' ? authorizer.group(''exclave.dev'').resource(''unscheduled'').namespace(request.namespace)
      : authorizer.group(''exclave.dev'').resource(''nodes'').name(variables.node.contains(''.'')
      ? ''*'' + variables.node.substring(variables.node.lastIndexOf(''.'')) : variables.node)).check(''serve'').allowed()'
    name: servesNode
  - expression: variables.resource == '/pods' && (variables.subresource == 'binding'
      || !variables.wasOwn)
    name: homePod
  - expression: variables.subresource == 'token' && variables.space == 'exclave-system'
    name: renewal
  - expression: variables.homePod && request.operation == 'UPDATE' && variables.subresource
      == ''
    name: edits
  - expression: variables.homePod && request.operation == 'UPDATE' && variables.node
      == '' && oldObject.?metadata.?labels[?'exclave.dev/placed-by'].orValue('') !=
      ''
    name: placing
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-tunnel-policies
spec:
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:exclave-system:exclave-agent'
      || request.userInfo.username.startsWith('system:serviceaccount:exclave-system:relay-')
    name: guards-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - networkpolicies
  validations:
  - expression: (object == null || object.?metadata.?labels[?'exclave.dev/tunnel'].orValue('')
      != '') && (oldObject == null || oldObject.?metadata.?labels[?'exclave.dev/tunnel'].orValue('')
      != '')
    message: a relay or an agent may write only NetworkPolicies with the label exclave.dev/tunnel
    reason: Forbidden
  - expression: object == null || object.spec.?ingress.orValue([]).all(r, has(r.from)
      && size(r.from) > 0 && r.from.all(p, p.?namespaceSelector.?matchLabels[?'kubernetes.io/metadata.name'].orValue('')
      == 'exclave-system')) && object.spec.?egress.orValue([]).all(r, has(r.to) &&
      size(r.to) > 0 && r.to.all(p, p.?namespaceSelector.?matchLabels[?'kubernetes.io/metadata.name'].orValue('')
      == 'exclave-system'))
    message: a tunnel's NetworkPolicy may allow only pods in exclave-system
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-virtual-nodes
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: '(params != null && params.metadata.name == (request.kind.kind ==
      ''Pod'' ? dyn(object).spec.?nodeName.orValue('''') : dyn(object).target.name))
      && !(authorizer.serviceAccount(''exclave-system'', ''exclave-link-'' + params.?metadata.?labels[?''exclave.dev/link''].orValue('''')).group('''').resource(''pods'').namespace(request.namespace).check(''list'').allowed())'
    name: on-this-node
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - pods
      - pods/binding
      - bindings
  paramKind:
    apiVersion: v1
    kind: Node
  validations:
  - expression: authorizer.serviceAccount('exclave-system', 'exclave-link-' + params.?metadata.?labels[?'exclave.dev/link'].orValue('')).group('').resource('pods').namespace(request.namespace).check('list').allowed()
    message: no OffloadPolicy lets this namespace run on that virtual node; add one
      in Git, or remove the pod's nodeName and its toleration of exclave.dev/virtual
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
spec:
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:exclave-system:exclave-agent'
    name: its-agent-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - admissionregistration.k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - mutatingwebhookconfigurations
  validations:
  - expression: size(object.?webhooks.orValue([])) == size(oldObject.?webhooks.orValue([]))
      && object.?webhooks.orValue([]).all(w, oldObject.?webhooks.orValue([]).exists(o,
      w.name == o.name && w.?rules == o.?rules && w.?namespaceSelector == o.?namespaceSelector
      && w.?objectSelector == o.?objectSelector && w.?matchConditions == o.?matchConditions
      && w.?failurePolicy == o.?failurePolicy && w.?timeoutSeconds == o.?timeoutSeconds
      && w.?clientConfig.?url == o.?clientConfig.?url && w.?clientConfig.?service
      == o.?clientConfig.?service))
    message: an agent may change only the CA bundle of its webhooks
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-certificates
spec:
  policyName: exclave-certificates
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-home-volumes
spec:
  policyName: exclave-home-volumes
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-link-budgets
spec:
  policyName: exclave-link-budgets
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: control-to-gpu-east
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/served-by
        operator: NotIn
        values:
        - control-to-gpu-east
  policyName: exclave-link-pods
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: control-to-gpu-west
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/served-by
        operator: NotIn
        values:
        - control-to-gpu-west
  policyName: exclave-link-pods
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-links
spec:
  policyName: exclave-links
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-tunnel-policies
spec:
  policyName: exclave-tunnel-policies
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-virtual-nodes
spec:
  matchResources:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - exclave-system
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/link
        operator: Exists
  policyName: exclave-virtual-nodes
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-voucher-control-to-gpu-east
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: control-to-gpu-east
  paramRef:
    name: exclave-voucher-control-to-gpu-east
    parameterNotFoundAction: Deny
  policyName: exclave-link-tokens
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-voucher-control-to-gpu-west
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: control-to-gpu-west
  paramRef:
    name: exclave-voucher-control-to-gpu-west
    parameterNotFoundAction: Deny
  policyName: exclave-link-tokens
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
spec:
  policyName: exclave-webhook
  validationActions:
  - Deny
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-approver
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
    exclave.dev/namespace: pipelines
  name: exclave-voucher-control-to-gpu-east
  namespace: pipelines
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
    exclave.dev/namespace: pipelines
  name: exclave-voucher-control-to-gpu-west
  namespace: pipelines
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-api-endpoints-control-to-gpu-east
rules:
- apiGroups:
  - discovery.k8s.io
  resourceNames:
  - kubernetes
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-api-endpoints-control-to-gpu-west
rules:
- apiGroups:
  - discovery.k8s.io
  resourceNames:
  - kubernetes
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-approver
rules:
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - list
  - watch
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests/approval
  verbs:
  - update
- apiGroups:
  - certificates.k8s.io
  resourceNames:
  - beta.eks.amazonaws.com/app-serving
  - kubernetes.io/kubelet-serving
  resources:
  - signers
  verbs:
  - approve
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-certificate-control-to-gpu-east
rules:
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - get
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-certificate-control-to-gpu-west
rules:
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - get
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-guard-control-to-gpu-east
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-guard-control-to-gpu-west
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-kubelet-control-to-gpu-east
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-kubelet-control-to-gpu-west
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
rules:
- apiGroups:
  - ""
  resources:
  - nodes/status
  verbs:
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - persistentvolumes
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - exclave.dev
  resourceNames:
  - gpu-east
  resources:
  - hosts
  verbs:
  - serve
- apiGroups:
  - exclave.dev
  resourceNames:
  - exclave-gpu-east
  resources:
  - nodes
  verbs:
  - serve
  - vouch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
rules:
- apiGroups:
  - ""
  resources:
  - nodes/status
  verbs:
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - persistentvolumes
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - exclave.dev
  resourceNames:
  - gpu-west
  resources:
  - hosts
  verbs:
  - serve
- apiGroups:
  - exclave.dev
  resourceNames:
  - exclave-gpu-west
  resources:
  - nodes
  verbs:
  - serve
  - vouch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
    exclave.dev/namespace: pipelines
  name: exclave-namespace-control-to-gpu-east.pipelines
rules:
- apiGroups:
  - ""
  resourceNames:
  - pipelines
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
    exclave.dev/namespace: pipelines
  name: exclave-namespace-control-to-gpu-west.pipelines
rules:
- apiGroups:
  - ""
  resourceNames:
  - pipelines
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-tunnel-control-to-gpu-east
rules:
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - create
  - update
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - exclave-tunnel-control-to-gpu-east
  resources:
  - clusterroles
  verbs:
  - get
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-tunnel-control-to-gpu-west
rules:
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - create
  - update
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - exclave-tunnel-control-to-gpu-west
  resources:
  - clusterroles
  verbs:
  - get
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - exclave-webhook
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - list
  - watch
  - update
  - amend
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - exclave-agent
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-agent-control-to-gpu-east
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-control-to-gpu-east
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - ""
  resourceNames:
  - exclave-status-control-to-gpu-east
  resources:
  - configmaps
  verbs:
  - update
  - patch
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - exclave-link-control-to-gpu-east
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-agent-control-to-gpu-west
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-control-to-gpu-west
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - ""
  resourceNames:
  - exclave-status-control-to-gpu-west
  resources:
  - configmaps
  verbs:
  - update
  - patch
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - exclave-link-control-to-gpu-west
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-approver
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-control-to-gpu-east
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - exclave-status-control-to-gpu-east
  resources:
  - configmaps
  verbs:
  - get
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-control-to-gpu-west
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - exclave-status-control-to-gpu-west
  resources:
  - configmaps
  verbs:
  - get
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-webhook
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-addresses
  namespace: kube-exclave-control-to-gpu-east
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-addresses
  namespace: kube-exclave-control-to-gpu-west
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
  namespace: kube-node-lease
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
  namespace: kube-node-lease
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
    exclave.dev/namespace: pipelines
  name: exclave-link-control-to-gpu-east
  namespace: pipelines
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  - serviceaccounts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - pipelines
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - exclave-voucher-control-to-gpu-east
  resources:
  - serviceaccounts
  verbs:
  - patch
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - get
  - list
  - watch
  - patch
  - report
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups/status
  verbs:
  - update
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - watch
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims/status
  verbs:
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
  - update
- apiGroups:
  - ""
  resources:
  - endpoints
  verbs:
  - list
  - watch
  - update
  - amend
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets/status
  verbs:
  - update
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - patch
- apiGroups:
  - exclave.dev
  resourceNames:
  - gangs
  - pipelines
  resources:
  - policies
  verbs:
  - place
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - get
- apiGroups:
  - scheduling.x-k8s.io
  resources:
  - podgroups
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
    exclave.dev/namespace: pipelines
  name: exclave-link-control-to-gpu-west
  namespace: pipelines
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  - serviceaccounts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - pipelines
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - exclave-voucher-control-to-gpu-west
  resources:
  - serviceaccounts
  verbs:
  - patch
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - get
  - list
  - watch
  - patch
  - report
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups/status
  verbs:
  - update
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - watch
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims/status
  verbs:
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
  - update
- apiGroups:
  - ""
  resources:
  - endpoints
  verbs:
  - list
  - watch
  - update
  - amend
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets/status
  verbs:
  - update
  - patch
  - amend
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - patch
- apiGroups:
  - exclave.dev
  resourceNames:
  - gangs
  - pipelines
  resources:
  - policies
  verbs:
  - place
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - get
- apiGroups:
  - scheduling.x-k8s.io
  resources:
  - podgroups
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-api-endpoints-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-api-endpoints-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-api-endpoints-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-api-endpoints-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-approver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-approver
subjects:
- kind: ServiceAccount
  name: exclave-approver
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-certificate-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-certificate-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-certificate-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-certificate-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-guard-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-guard-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-guard-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-guard-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-kubelet-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-kubelet-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-kubelet-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-kubelet-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-link-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-link-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
    exclave.dev/namespace: pipelines
  name: exclave-namespace-control-to-gpu-east.pipelines
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-namespace-control-to-gpu-east.pipelines
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
    exclave.dev/namespace: pipelines
  name: exclave-namespace-control-to-gpu-west.pipelines
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-namespace-control-to-gpu-west.pipelines
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-tunnel-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-tunnel-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-tunnel-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-tunnel-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-webhook
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-agent
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-agent-control-to-gpu-east
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-agent-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-agent-control-to-gpu-west
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-agent-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-approver
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-approver
subjects:
- kind: ServiceAccount
  name: exclave-approver
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-webhook
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-addresses
  namespace: kube-exclave-control-to-gpu-east
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-addresses
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-addresses
  namespace: kube-exclave-control-to-gpu-west
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-addresses
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
  namespace: kube-node-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
  namespace: kube-node-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
    exclave.dev/namespace: pipelines
  name: exclave-link-control-to-gpu-east
  namespace: pipelines
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-control-to-gpu-east
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
    exclave.dev/namespace: pipelines
  name: exclave-link-control-to-gpu-west
  namespace: pipelines
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-control-to-gpu-west
subjects:
- kind: ServiceAccount
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
  namespace: exclave-system
type: Opaque
---
apiVersion: v1
data:
  certificate.json: |
    {
      "version": 1,
      "signers": [
        "kubernetes.io/kubelet-serving",
        "beta.eks.amazonaws.com/app-serving"
      ],
      "account": "exclave-agent"
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-kubelet-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: v1
data:
  certificate.json: |
    {
      "version": 1,
      "signers": [
        "kubernetes.io/kubelet-serving",
        "beta.eks.amazonaws.com/app-serving"
      ],
      "account": "exclave-agent"
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-kubelet-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: v1
data:
  link.json: |
    {
      "version": 1,
      "id": "control-to-gpu-east",
      "fleet": "mlops",
      "peering": "training",
      "home": {
        "name": "control",
        "runsPods": true
      },
      "host": {
        "name": "gpu-east",
        "state": "Active",
        "labels": {
          "purpose": "training",
          "topology.kubernetes.io/region": "east"
        },
        "podSecurity": "baseline"
      },
      "agent": {
        "runIn": "Home",
        "cluster": "control",
        "replicas": 2
      },
      "nodes": {
        "mode": "Aggregate"
      },
      "quota": {
        "cpu": "64",
        "memory": "256Gi",
        "nvidia.com/gpu": "8"
      },
      "scheduling": "Home",
      "network": "Tunnel",
      "image": "lab.local/exclave:dev",
      "offloads": [
        {
          "namespace": "pipelines",
          "hostNamespace": "pipelines",
          "policy": "gangs",
          "podSelector": {
            "matchExpressions": [
              {
                "key": "exclave.dev/upgrade-the-agent",
                "operator": "Exists"
              },
              {
                "key": "exclave.dev/upgrade-the-agent",
                "operator": "DoesNotExist"
              }
            ]
          },
          "placement": "HostsOnly",
          "apiAccess": "Home",
          "onDisconnect": "Auto",
          "reflect": [
            {
              "apiVersion": "scheduling.volcano.sh/v1beta1",
              "kind": "PodGroup",
              "resource": "podgroups"
            }
          ],
          "hostSchedulerName": "volcano",
          "keepTogether": [
            "volcano.sh/job-name"
          ],
          "policies": [
            {
              "namespace": "pipelines",
              "hostNamespace": "pipelines",
              "policy": "gangs",
              "podSelector": {
                "matchExpressions": [
                  {
                    "key": "volcano.sh/job-name",
                    "operator": "Exists"
                  }
                ]
              },
              "placement": "HostsOnly",
              "apiAccess": "Home",
              "onDisconnect": "Auto",
              "reflect": [
                {
                  "apiVersion": "scheduling.volcano.sh/v1beta1",
                  "kind": "PodGroup",
                  "resource": "podgroups"
                }
              ],
              "hostSchedulerName": "volcano",
              "keepTogether": [
                "volcano.sh/job-name"
              ]
            },
            {
              "namespace": "pipelines",
              "hostNamespace": "pipelines",
              "policy": "pipelines",
              "podSelector": {
                "matchExpressions": [
                  {
                    "key": "workflows.argoproj.io/workflow",
                    "operator": "Exists"
                  }
                ]
              },
              "placement": "HostsOnly",
              "apiAccess": "Home",
              "onDisconnect": "Auto",
              "keepTogether": [
                "workflows.argoproj.io/workflow"
              ]
            }
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: link
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-east
  name: exclave-link-control-to-gpu-east
  namespace: exclave-system
---
apiVersion: v1
data:
  link.json: |
    {
      "version": 1,
      "id": "control-to-gpu-west",
      "fleet": "mlops",
      "peering": "training",
      "home": {
        "name": "control",
        "runsPods": true
      },
      "host": {
        "name": "gpu-west",
        "state": "Active",
        "labels": {
          "purpose": "training",
          "topology.kubernetes.io/region": "west"
        },
        "podSecurity": "baseline"
      },
      "agent": {
        "runIn": "Home",
        "cluster": "control",
        "replicas": 2
      },
      "nodes": {
        "mode": "Aggregate"
      },
      "quota": {
        "cpu": "64",
        "memory": "256Gi",
        "nvidia.com/gpu": "8"
      },
      "scheduling": "Home",
      "network": "Tunnel",
      "image": "lab.local/exclave:dev",
      "offloads": [
        {
          "namespace": "pipelines",
          "hostNamespace": "pipelines",
          "policy": "gangs",
          "podSelector": {
            "matchExpressions": [
              {
                "key": "exclave.dev/upgrade-the-agent",
                "operator": "Exists"
              },
              {
                "key": "exclave.dev/upgrade-the-agent",
                "operator": "DoesNotExist"
              }
            ]
          },
          "placement": "HostsOnly",
          "apiAccess": "Home",
          "onDisconnect": "Auto",
          "reflect": [
            {
              "apiVersion": "scheduling.volcano.sh/v1beta1",
              "kind": "PodGroup",
              "resource": "podgroups"
            }
          ],
          "hostSchedulerName": "volcano",
          "keepTogether": [
            "volcano.sh/job-name"
          ],
          "policies": [
            {
              "namespace": "pipelines",
              "hostNamespace": "pipelines",
              "policy": "gangs",
              "podSelector": {
                "matchExpressions": [
                  {
                    "key": "volcano.sh/job-name",
                    "operator": "Exists"
                  }
                ]
              },
              "placement": "HostsOnly",
              "apiAccess": "Home",
              "onDisconnect": "Auto",
              "reflect": [
                {
                  "apiVersion": "scheduling.volcano.sh/v1beta1",
                  "kind": "PodGroup",
                  "resource": "podgroups"
                }
              ],
              "hostSchedulerName": "volcano",
              "keepTogether": [
                "volcano.sh/job-name"
              ]
            },
            {
              "namespace": "pipelines",
              "hostNamespace": "pipelines",
              "policy": "pipelines",
              "podSelector": {
                "matchExpressions": [
                  {
                    "key": "workflows.argoproj.io/workflow",
                    "operator": "Exists"
                  }
                ]
              },
              "placement": "HostsOnly",
              "apiAccess": "Home",
              "onDisconnect": "Auto",
              "keepTogether": [
                "workflows.argoproj.io/workflow"
              ]
            }
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: link
    exclave.dev/fleet: mlops
    exclave.dev/link: control-to-gpu-west
  name: exclave-link-control-to-gpu-west
  namespace: exclave-system
---
apiVersion: v1
data:
  steering.json: |
    {
      "version": 1,
      "home": "control",
      "rules": [
        {
          "policy": "gangs",
          "namespaces": [
            "pipelines"
          ],
          "podSelector": {
            "matchExpressions": [
              {
                "key": "volcano.sh/job-name",
                "operator": "Exists"
              }
            ]
          },
          "placement": "HostsOnly",
          "keepTogether": [
            "volcano.sh/job-name"
          ],
          "onDisconnect": "Auto",
          "rescheduleAfter": "5m0s",
          "scheduling": "Home",
          "gangScheduler": "volcano",
          "placing": "All"
        },
        {
          "policy": "pipelines",
          "namespaces": [
            "pipelines"
          ],
          "podSelector": {
            "matchExpressions": [
              {
                "key": "workflows.argoproj.io/workflow",
                "operator": "Exists"
              }
            ]
          },
          "placement": "HostsOnly",
          "keepTogether": [
            "workflows.argoproj.io/workflow"
          ],
          "onDisconnect": "Auto",
          "rescheduleAfter": "5m0s",
          "scheduling": "Home",
          "yieldsTo": [
            "gangs"
          ],
          "placing": "All"
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: steering
    exclave.dev/fleet: mlops
  name: exclave-steering-control
  namespace: exclave-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    exclave.dev/fleet: mlops
  name: exclave-agent
  namespace: exclave-system
spec:
  ports:
  - name: webhook
    port: 443
    protocol: TCP
    targetPort: webhook
  selector:
    app.kubernetes.io/name: exclave-agent
  type: ClusterIP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: exclave-agent
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: exclave-agent
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: exclave.dev/host
                operator: DoesNotExist
              - key: kubernetes.io/os
                operator: In
                values:
                - linux
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: exclave-agent
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - agent
        - --webhook-port=443
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        image: lab.local/exclave:dev
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 10
          timeoutSeconds: 5
        name: agent
        ports:
        - containerPort: 443
          name: webhook
          protocol: TCP
        - containerPort: 8081
          name: health
          protocol: TCP
        - containerPort: 8080
          name: metrics
          protocol: TCP
        readinessProbe:
          failureThreshold: 10
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 1
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 50m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        sysctls:
        - name: net.ipv4.ip_unprivileged_port_start
          value: "443"
      serviceAccountName: exclave-agent
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-approver
  namespace: exclave-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: exclave-approver
  strategy: {}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: exclave-approver
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: exclave.dev/host
                operator: DoesNotExist
              - key: kubernetes.io/os
                operator: In
                values:
                - linux
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: exclave-approver
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - approver
        image: lab.local/exclave:dev
        name: approver
        resources:
          requests:
            cpu: 5m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: exclave-approver
---
apiVersion: v1
kind: Node
metadata:
  labels:
    components.gke.io/gke-unmanaged-node: "true"
    exclave.dev/fleet: mlops
    exclave.dev/host: gpu-east
    exclave.dev/link: control-to-gpu-east
    exclave.dev/node-mode: Aggregate
    kubernetes.azure.com/managed: "false"
    kubernetes.io/hostname: exclave-gpu-east
    kubernetes.io/os: linux
    node.kubernetes.io/exclude-disruption: "true"
    node.kubernetes.io/exclude-from-external-load-balancers: "true"
    policy.exclave.dev/gangs: "true"
    policy.exclave.dev/pipelines: "true"
    purpose: training
    topology.kubernetes.io/region: east
    type: virtual-kubelet
  name: exclave-gpu-east
spec:
  providerID: exclave://exclave-gpu-east
  taints:
  - effect: NoSchedule
    key: exclave.dev/virtual
    value: exclave-gpu-east
---
apiVersion: v1
kind: Node
metadata:
  labels:
    components.gke.io/gke-unmanaged-node: "true"
    exclave.dev/fleet: mlops
    exclave.dev/host: gpu-west
    exclave.dev/link: control-to-gpu-west
    exclave.dev/node-mode: Aggregate
    kubernetes.azure.com/managed: "false"
    kubernetes.io/hostname: exclave-gpu-west
    kubernetes.io/os: linux
    node.kubernetes.io/exclude-disruption: "true"
    node.kubernetes.io/exclude-from-external-load-balancers: "true"
    policy.exclave.dev/gangs: "true"
    policy.exclave.dev/pipelines: "true"
    purpose: training
    topology.kubernetes.io/region: west
    type: virtual-kubelet
  name: exclave-gpu-west
spec:
  providerID: exclave://exclave-gpu-west
  taints:
  - effect: NoSchedule
    key: exclave.dev/virtual
    value: exclave-gpu-west
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: exclave-agent
---
allowVolumeExpansion: true
allowedTopologies:
- matchLabelExpressions:
  - key: exclave.dev/node-mode
    values:
    - Aggregate
    - Pool
    - PerNode
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  labels:
    exclave.dev/fleet: mlops
    exclave.dev/shared: "true"
  name: exclave
provisioner: volumes.exclave.dev
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  labels:
    exclave.dev/fleet: mlops
  name: exclave-webhook
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: exclave-agent
      namespace: exclave-system
      path: /steer/control
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: gangs.pods.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - pipelines
  objectSelector:
    matchExpressions:
    - key: volcano.sh/job-name
      operator: Exists
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: exclave-agent
      namespace: exclave-system
      path: /steer/control
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!has(object.metadata.deletionTimestamp) && [(request.resource.resource
      == ''pods'' ? dyn(object) : dyn(object).spec.template).?metadata.?labels.orValue({})].all(labels,
      true && ("volcano.sh/job-name" in labels))'
    name: selected
  matchPolicy: Equivalent
  name: gangs.daemonsets.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - pipelines
  objectSelector: {}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - daemonsets
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: exclave-agent
      namespace: exclave-system
      path: /steer/control
      port: 443
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: pipelines.pods.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - pipelines
  objectSelector:
    matchExpressions:
    - key: workflows.argoproj.io/workflow
      operator: Exists
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: exclave-agent
      namespace: exclave-system
      path: /steer/control
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!has(object.metadata.deletionTimestamp) && [(request.resource.resource
      == ''pods'' ? dyn(object) : dyn(object).spec.template).?metadata.?labels.orValue({})].all(labels,
      true && ("workflows.argoproj.io/workflow" in labels))'
    name: selected
  matchPolicy: Equivalent
  name: pipelines.daemonsets.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - pipelines
  objectSelector: {}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - daemonsets
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: exclave-agent
      namespace: exclave-system
      path: /steer/control
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '(!(request.resource.resource == ''pods'') || dyn(object).spec.?nodeName.orValue('''')
      == '''') && ((request.resource.resource == ''pods'' ? dyn(object) : dyn(object).spec.template).spec.?tolerations.orValue([]).exists(t,
      t.?key.orValue('''') in (request.resource.resource == ''pods'' ? [''''] : ['''',
      "exclave.dev/virtual"]) && t.?effect.orValue('''') in ['''', ''NoSchedule''])
      || request.resource.resource == ''pods'' && dyn(object).spec.?topologySpreadConstraints.orValue([]).exists(c,
      c.?whenUnsatisfiable.orValue('''') == ''DoNotSchedule'') && !(request.resource.resource
      == ''pods'' ? dyn(object) : dyn(object).spec.template).spec.?tolerations.orValue([]).exists(t,
      t.?key.orValue('''') in ["exclave.dev/virtual"] && t.?effect.orValue('''') in
      ['''', ''NoSchedule'']))'
    name: tolerates-virtual-nodes
  matchPolicy: Equivalent
  name: stay-home.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - exclave-system
  objectSelector: {}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - daemonsets
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 2
