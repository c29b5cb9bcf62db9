---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: tenant
  name: default
spec: {}
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: tenant
    pod-security.kubernetes.io/enforce: restricted
  name: exclave-system
spec: {}
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: tenant
  name: web
spec: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-nodes-team-a-to-shared
spec:
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:exclave-system:exclave-link-team-a-to-shared'
      && params != null
    name: this-link-only
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - pods
      - pods/status
      - pods/binding
    - apiGroups:
      - coordination.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - leases
  paramKind:
    apiVersion: v1
    kind: Node
  validations:
  - expression: 'params.metadata.name != (request.resource.resource == ''leases''
      ? object.metadata.name : oldObject == null ? dyn(object).target.name : dyn(oldObject).spec.?nodeName.orValue(''''))'
    message: a link may write only the pods and Leases of its own nodes
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-policies-team-a-to-shared
spec:
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:exclave-system:exclave-link-team-a-to-shared'
    name: this-link-only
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
      - nodes
      - nodes/status
  validations:
  - expression: object.metadata.labels.all(key, !key.startsWith('policy.exclave.dev/')
      || key in ['policy.exclave.dev/team-a'] || oldObject != null && key in oldObject.metadata.labels)
    message: a link may open its nodes only to the policies that select its host
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
  name: exclave-webhook
spec:
  matchConditions:
  - expression: request.userInfo.username == 'system:serviceaccount:exclave-system:exclave-link-team-a-to-shared'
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: team-a-to-shared
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/served-by
        operator: NotIn
        values:
        - team-a-to-shared
  policyName: exclave-link-pods
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-nodes-team-a-to-shared
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/link
        operator: NotIn
        values:
        - team-a-to-shared
  policyName: exclave-nodes-team-a-to-shared
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-policies-team-a-to-shared
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: team-a-to-shared
  policyName: exclave-policies-team-a-to-shared
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-voucher-team-a-to-shared
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: team-a-to-shared
  paramRef:
    name: exclave-voucher-team-a-to-shared
    parameterNotFoundAction: Deny
  policyName: exclave-link-tokens
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
  name: exclave-webhook
spec:
  policyName: exclave-webhook
  validationActions:
  - Deny
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: default
  name: exclave-voucher-team-a-to-shared
  namespace: default
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: web
  name: exclave-voucher-team-a-to-shared
  namespace: web
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-api-endpoints-team-a-to-shared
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-certificate-team-a-to-shared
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-kubelet-team-a-to-shared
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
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
  - nodes
  verbs:
  - create
  - update
  - patch
  - delete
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
  - shared
  resources:
  - hosts
  verbs:
  - serve
- apiGroups:
  - exclave.dev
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: default
  name: exclave-namespace-team-a-to-shared.default
rules:
- apiGroups:
  - ""
  resourceNames:
  - default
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: web
  name: exclave-namespace-team-a-to-shared.web
rules:
- apiGroups:
  - ""
  resourceNames:
  - web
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: default
  name: exclave-link-team-a-to-shared
  namespace: default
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
  - default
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
  - exclave-voucher-team-a-to-shared
  resources:
  - serviceaccounts
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods/binding
  verbs:
  - create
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
  - exclave.dev
  resources:
  - unscheduled
  verbs:
  - serve
  - vouch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-team-a-to-shared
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
  - exclave-status-team-a-to-shared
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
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
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: web
  name: exclave-link-team-a-to-shared
  namespace: web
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
  - web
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
  - exclave-voucher-team-a-to-shared
  resources:
  - serviceaccounts
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods/binding
  verbs:
  - create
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
  - exclave.dev
  resources:
  - unscheduled
  verbs:
  - serve
  - vouch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-api-endpoints-team-a-to-shared
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-api-endpoints-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-certificate-team-a-to-shared
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-certificate-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-kubelet-team-a-to-shared
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-kubelet-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-link-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: default
  name: exclave-namespace-team-a-to-shared.default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-namespace-team-a-to-shared.default
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: web
  name: exclave-namespace-team-a-to-shared.web
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-namespace-team-a-to-shared.web
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
  name: exclave-webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-webhook
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: default
  name: exclave-link-team-a-to-shared
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-link-team-a-to-shared
  namespace: kube-node-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
    exclave.dev/namespace: web
  name: exclave-link-team-a-to-shared
  namespace: web
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-team-a-to-shared
subjects:
- kind: ServiceAccount
  name: exclave-link-team-a-to-shared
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
      "address": "198.18.0.2"
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/fleet: tenant
    exclave.dev/link: team-a-to-shared
  name: exclave-kubelet-team-a-to-shared
  namespace: exclave-system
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
    exclave.dev/fleet: tenant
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
    exclave.dev/fleet: tenant
  name: exclave-webhook
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    url: https://198.18.0.2:30043/steer/team-a
  failurePolicy: Ignore
  matchPolicy: Equivalent
  name: team-a.pods.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - default
      - web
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
  sideEffects: None
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    url: https://198.18.0.2:30043/steer/team-a
  failurePolicy: Ignore
  matchConditions:
  - expression: '!has(object.metadata.deletionTimestamp) && true'
    name: selected
  matchPolicy: Equivalent
  name: team-a.daemonsets.exclave.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - default
      - web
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
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    url: https://198.18.0.2:30043/steer/team-a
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
      - default
      - web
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
