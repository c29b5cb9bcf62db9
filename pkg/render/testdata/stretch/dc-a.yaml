---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: stretch
    pod-security.kubernetes.io/enforce: restricted
  name: exclave-system
spec: {}
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
    exclave.dev/namespace: shop
    pod-security.kubernetes.io/enforce: baseline
  name: shop
spec: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-available-volumes
spec:
  matchConditions:
  - expression: params != null && object.spec.?claimRef.?namespace.orValue('') ==
      params.metadata.name && !has(oldObject.spec.claimRef) && object.metadata.?annotations[?'pv.kubernetes.io/bound-by-controller'].hasValue()
    name: chosen-by-kubernetes-for-this-namespace
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - persistentvolumes
  paramKind:
    apiVersion: v1
    kind: Namespace
  validations:
  - expression: '!authorizer.serviceAccount(''exclave-system'', ''exclave-link-''
      + params.?metadata.?labels[?''exclave.dev/link''].orValue('''')).group('''').resource(''persistentvolumeclaims'').namespace(params.metadata.name).check(''delete'').allowed()
      || authorizer.serviceAccount(''exclave-system'', ''exclave-link-'' + params.?metadata.?labels[?''exclave.dev/link''].orValue('''')).group(''exclave.dev'').resource(''storageclasses'').name(object.spec.?storageClassName.orValue('''')).check(''serve'').allowed()
      || variables.listed'
    message: a link's claim gets an existing volume only if the host's hosting.storageClass
      or hosting.storageClasses names its class
    reason: Forbidden
  variables:
  - expression: authorizer.serviceAccount('exclave-system', 'exclave-link-' + params.?metadata.?labels[?'exclave.dev/link'].orValue('')).group('exclave.dev').resource('hostclaims').namespace(params.metadata.name).name(object.spec.claimRef.?name.orValue('')).check('serve').allowed()
    name: listed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-host-claims
spec:
  matchConditions:
  - expression: request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && params != null && object.spec.?volumes.orValue([]).exists(v, v.?persistentVolumeClaim.?claimName.orValue('')
      == params.metadata.name)
    name: links-pods-that-mount-this-claim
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
  paramKind:
    apiVersion: v1
    kind: PersistentVolumeClaim
  validations:
  - expression: authorizer.group('exclave.dev').resource('hostclaims').namespace(request.namespace).name(params.metadata.name).check('serve').allowed()
    message: a link's pod may mount a claim of the host's only if its OffloadPolicy
      lists it in hostClaims
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-host-volumes
spec:
  matchConditions:
  - expression: (request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && (request.resource.resource == 'pods' || authorizer.group('').resource('persistentvolumeclaims').namespace(request.?namespace.orValue('')).check('delete').allowed()))
      && !(request.resource.resource == 'pods' && !dyn(object).spec.?volumes.orValue([]).exists(v,
      has(v.ephemeral)))
    name: links-in-hosts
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
      - persistentvolumeclaims
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - pods
  validations:
  - expression: '!variables.pod || !dyn(object).spec.?volumes.orValue([]).exists(v,
      has(v.ephemeral))'
    message: a link must make its pods' claims itself
    reason: Forbidden
  - expression: variables.pod || oldObject != null || !authorizer.group('exclave.dev').resource('hostclaims').namespace(request.namespace).name(object.metadata.name).check('serve').allowed()
    message: a name in hostClaims is for the host's own claim
    reason: Forbidden
  - expression: 'variables.pod || (oldObject == null ? !has(variables.spec.volumeName)
      : variables.spec.?volumeName == dyn(oldObject).spec.?volumeName) && (oldObject
      == null ? !has(variables.spec.selector) : variables.spec.?selector == dyn(oldObject).spec.?selector)
      && (oldObject == null ? !has(variables.spec.dataSource) : variables.spec.?dataSource
      == dyn(oldObject).spec.?dataSource) && (oldObject == null ? !has(variables.spec.dataSourceRef)
      : variables.spec.?dataSourceRef == dyn(oldObject).spec.?dataSourceRef) && (oldObject
      == null ? !has(variables.spec.volumeAttributesClassName) : variables.spec.?volumeAttributesClassName
      == dyn(oldObject).spec.?volumeAttributesClassName)'
    message: a link may ask only for a new, empty volume
    reason: Forbidden
  - expression: 'variables.pod || !object.metadata.?annotations[?''volume.beta.kubernetes.io/storage-class''].hasValue()
      && (oldObject != null && (oldObject == null ? !has(variables.spec.storageClassName)
      : variables.spec.?storageClassName == dyn(oldObject).spec.?storageClassName)
      || variables.class != '''' && (authorizer.group(''exclave.dev'').resource(''storageclasses'').name(variables.class).check(''serve'').allowed()
      || variables.defaulted && authorizer.group(''exclave.dev'').resource(''defaultstorageclass'').check(''serve'').allowed()))'
    message: a link's claim must have the host's hosting.storageClass, or without
      that its default class, or one of its hosting.storageClasses
    reason: Forbidden
  variables:
  - expression: request.resource.resource == 'pods'
    name: pod
  - expression: dyn(object).spec
    name: spec
  - expression: variables.spec.?storageClassName.orValue('')
    name: class
  - expression: oldObject == null && dyn(object).metadata.?managedFields.orValue([]).exists(m,
      m.?fieldsV1[?'f:spec'][?'f:accessModes'].hasValue()) && !dyn(object).metadata.?managedFields.orValue([]).exists(m,
      m.?fieldsV1[?'f:spec'][?'f:storageClassName'].hasValue())
    name: defaulted
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-link-policies
spec:
  matchConditions:
  - expression: request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && params != null && size(params.spec.?podSelector.?matchLabels.orValue({}))
      == 0 && size(params.spec.?podSelector.?matchExpressions.orValue([])) == 0
    name: links-only-and-whole-namespaces
  matchConstraints:
    resourceRules:
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - networkpolicies
  paramKind:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
  validations:
  - expression: '!(''Ingress'' in params.spec.?policyTypes.orValue([]) && size(object.spec.?ingress.orValue([]))
      > 0 || ''Egress'' in params.spec.?policyTypes.orValue([]) && size(object.spec.?egress.orValue([]))
      > 0)'
    message: a link's NetworkPolicy may allow nothing where one of the host's governs
      the whole namespace
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-link-terms
spec:
  matchConditions:
  - expression: (request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && params != null) && !(!object.metadata.?annotations[?'exclave.dev/term'].hasValue()
      || object.metadata.?annotations[?'exclave.dev/term'].value() != '' && object.metadata.?annotations[?'exclave.dev/term']
      == params.metadata.?annotations[?'exclave.dev/term'])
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
      - pods
  paramKind:
    apiVersion: v1
    kind: ServiceAccount
  validations:
  - expression: '!object.metadata.?annotations[?''exclave.dev/term''].hasValue() ||
      object.metadata.?annotations[?''exclave.dev/term''].value() != '''' && object.metadata.?annotations[?''exclave.dev/term'']
      == params.metadata.?annotations[?''exclave.dev/term'']'
    message: the pod was sent in an earlier term of the link's agent
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    exclave.dev/fleet: stretch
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
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-priority
spec:
  matchConditions:
  - expression: '!(object.spec.?priorityClassName.orValue('''') in ['''', ''exclave-unlent''])'
    name: not-plainly-allowed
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
  validations:
  - expression: object.spec.?priorityClassName.orValue('') in ['', 'exclave-unlent']
      || !request.userInfo.username.startsWith('system:serviceaccount:exclave-system:exclave-link-')
      && dyn(object).metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?'f:spec'][?'f:containers'].hasValue())
      && !dyn(object).metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?'f:spec'][?'f:priorityClassName'].hasValue())
      || authorizer.group('scheduling.k8s.io').resource('priorityclasses').check('create').allowed()
    message: a home's pod may have only a priority class that the host's hosting.priorityClasses
      lends
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-available-volumes
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/link
        operator: Exists
      - key: exclave.dev/host-owned
        operator: DoesNotExist
  policyName: exclave-available-volumes
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-claims-app-to-dc-a
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: app-to-dc-a
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/link
        operator: NotIn
        values:
        - app-to-dc-a
  policyName: exclave-host-claims
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-host-volumes
spec:
  policyName: exclave-host-volumes
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-link-policies
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: exclave.dev/link
        operator: DoesNotExist
  policyName: exclave-link-policies
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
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
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-priority
spec:
  matchResources:
    namespaceSelector:
      matchExpressions:
      - key: exclave.dev/link
        operator: Exists
      - key: exclave.dev/host-owned
        operator: DoesNotExist
  policyName: exclave-priority
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-term-app-to-dc-a
spec:
  matchResources:
    objectSelector:
      matchLabels:
        exclave.dev/link: app-to-dc-a
  paramRef:
    name: exclave-term-app-to-dc-a
    namespace: exclave-system
    parameterNotFoundAction: Deny
  policyName: exclave-link-terms
  validationActions:
  - Deny
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-metrics-app-to-dc-a
  namespace: exclave-system
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-term-app-to-dc-a
  namespace: exclave-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-api-endpoints-app-to-dc-a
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
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-callers-app-to-dc-a
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-link-app-to-dc-a
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - exclave.dev
  resourceNames:
  - local
  resources:
  - storageclasses
  verbs:
  - serve
- apiGroups:
  - ""
  resources:
  - persistentvolumes
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-metrics-app-to-dc-a
rules:
- apiGroups:
  - ""
  resources:
  - nodes/metrics
  - nodes/stats
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-relay-app-to-dc-a
rules:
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
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-usage-app-to-dc-a
rules:
- apiGroups:
  - ""
  resources:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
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
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-agent-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-app-to-dc-a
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
  - exclave-status-app-to-dc-a
  resources:
  - configmaps
  verbs:
  - update
  - patch
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - exclave-link-app-to-dc-a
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
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-attach-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - relay-app-to-dc-a-0
  resources:
  - pods/portforward
  verbs:
  - get
  - create
- apiGroups:
  - ""
  resourceNames:
  - relay-app-to-dc-a-0
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - ""
  resourceNames:
  - relay-app-to-dc-a
  resources:
  - services
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-callers-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-kubelet-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-kubelet-app-to-dc-a
  resources:
  - services
  verbs:
  - get
- apiGroups:
  - discovery.k8s.io
  resourceNames:
  - exclave-kubelet-app-to-dc-a
  resources:
  - endpointslices
  verbs:
  - get
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-link-app-to-dc-a
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - exclave-state
  - exclave-namespaces-app-to-dc-a
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - exclave-term-app-to-dc-a
  resources:
  - serviceaccounts
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-metrics-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - exclave-metrics-app-to-dc-a
  resources:
  - serviceaccounts/token
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-relay-app-to-dc-a
  namespace: exclave-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
    exclave.dev/namespace: shop
  name: exclave-link-app-to-dc-a
  namespace: shop
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - pods
  - podtemplates
  - secrets
  - serviceaccounts
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - exclave
  resources:
  - resourcequotas
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods/ephemeralcontainers
  - pods/resize
  verbs:
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - pods/attach
  - pods/exec
  - pods/portforward
  verbs:
  - get
  - create
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resourceNames:
  - shop
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
  - create
  - update
  - delete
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
  - patch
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
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
    exclave.dev/namespace: shop
  name: exclave-relay-app-to-dc-a
  namespace: shop
rules:
- apiGroups:
  - ""
  resources:
  - pods
  - services
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-api-endpoints-app-to-dc-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-api-endpoints-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-callers-app-to-dc-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-callers-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-link-app-to-dc-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-link-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-metrics-app-to-dc-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-metrics-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-metrics-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-relay-app-to-dc-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-relay-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-usage-app-to-dc-a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: exclave-usage-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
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
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-agent-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-agent-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-attach-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-attach-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-callers-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-callers-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-kubelet-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-kubelet-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-agent
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-metrics-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-metrics-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-relay-app-to-dc-a
  namespace: exclave-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-relay-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
    exclave.dev/namespace: shop
  name: exclave-link-app-to-dc-a
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-link-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
    exclave.dev/namespace: shop
  name: exclave-relay-app-to-dc-a
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: exclave-relay-app-to-dc-a
subjects:
- kind: ServiceAccount
  name: relay-app-to-dc-a
  namespace: exclave-system
---
apiVersion: v1
data:
  link.json: |
    {
      "version": 1,
      "id": "app-to-dc-a",
      "fleet": "stretch",
      "peering": "datacentres",
      "home": {
        "name": "app",
        "endpoints": [
          "https://198.18.0.1:30064",
          "https://198.18.0.2:30064",
          "https://198.18.0.3:30064"
        ],
        "runsPods": false
      },
      "host": {
        "name": "dc-a",
        "podCIDRs": [
          "10.201.0.0/24"
        ],
        "state": "Active",
        "labels": {
          "topology.kubernetes.io/zone": "a"
        },
        "podSecurity": "baseline",
        "storageClass": "local"
      },
      "agent": {
        "runIn": "Host",
        "cluster": "dc-a",
        "address": "198.18.0.1",
        "replicas": 1
      },
      "nodes": {
        "mode": "PerNode"
      },
      "scheduling": "Home",
      "network": "Routed",
      "image": "lab.local/exclave:dev",
      "offloads": [
        {
          "namespace": "shop",
          "hostNamespace": "shop",
          "policy": "shop",
          "placement": "HostsOnly",
          "apiAccess": "Home",
          "onDisconnect": "Auto"
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: link
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-link-app-to-dc-a
  namespace: exclave-system
---
apiVersion: v1
data:
  namespaces.json: |
    {
      "version": 1,
      "mapped": [
        "shop"
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-namespaces-app-to-dc-a
  namespace: exclave-system
---
apiVersion: v1
data:
  names.json: |
    {
      "version": 1,
      "namespace": "shop",
      "hostNamespace": "shop",
      "otherNamespace": "app-shop",
      "apiAccess": "Home",
      "network": {
        "mode": "Routed",
        "hostCIDRs": [
          "10.201.0.0/24"
        ]
      }
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: names
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
    exclave.dev/namespace: shop
  name: relay-app-to-dc-a.shop
  namespace: exclave-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: exclave-kubelet-app-to-dc-a
  namespace: exclave-system
spec:
  ports:
  - name: kubelet
    port: 10250
    protocol: TCP
    targetPort: 10250
  type: NodePort
---
apiVersion: v1
kind: Service
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: relay-app-to-dc-a
  namespace: exclave-system
spec:
  ports:
  - name: api
    port: 443
    protocol: TCP
    targetPort: api
  - name: dns
    port: 53
    protocol: UDP
    targetPort: 5353
  - name: dns-tcp
    port: 53
    protocol: TCP
    targetPort: 5353
  selector:
    app.kubernetes.io/name: relay-app-to-dc-a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-agent
  namespace: exclave-system
spec:
  replicas: 1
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
      tolerations:
      - key: amd.com/gpu
        operator: Exists
      - key: aws.amazon.com/neuron
        operator: Exists
      - key: google.com/tpu
        operator: Exists
      - key: gpu.intel.com/i915
        operator: Exists
      - key: habana.ai/gaudi
        operator: Exists
      - key: nvidia.com/gpu
        operator: Exists
---
apiVersion: scheduling.k8s.io/v1
description: For offloaded pods whose own class is not in hosting.priorityClasses.
kind: PriorityClass
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/shared: "true"
  name: exclave-unlent
preemptionPolicy: Never
value: 0
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    exclave.dev/fleet: stretch
    exclave.dev/link: app-to-dc-a
  name: relay-app-to-dc-a
  namespace: exclave-system
spec:
  podManagementPolicy: Parallel
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: relay-app-to-dc-a
  serviceName: relay-app-to-dc-a
  template:
    metadata:
      labels:
        app.kubernetes.io/name: relay-app-to-dc-a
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
                  app.kubernetes.io/name: relay-app-to-dc-a
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - relay
        - --address=$(POD_IP)
        - --link=app-to-dc-a
        - --listen=api=6443
        - --host
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        image: lab.local/exclave:dev
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        name: relay
        ports:
        - containerPort: 6443
          name: api
          protocol: TCP
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 60
          periodSeconds: 1
          tcpSocket:
            port: 5353
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: relay-app-to-dc-a
      tolerations:
      - key: amd.com/gpu
        operator: Exists
      - key: aws.amazon.com/neuron
        operator: Exists
      - key: google.com/tpu
        operator: Exists
      - key: gpu.intel.com/i915
        operator: Exists
      - key: habana.ai/gaudi
        operator: Exists
      - key: nvidia.com/gpu
        operator: Exists
  updateStrategy:
    type: RollingUpdate
