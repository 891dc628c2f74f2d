# What Squall may do in a cluster. Its stack puts each Lambda's role in the groups that it needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: squall-read }
rules:
  - { apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [list] }
  - { apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: squall-read }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: squall-read }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: "squall:read" }]
---
# For pod-kill and node-drain. It is bound in each namespace that opts in, and nowhere else:
#   kubectl create rolebinding squall --clusterrole squall-evict --group squall:evict --namespace NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: squall-evict }
rules:
  - { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
  - { apiGroups: [""], resources: [pods], verbs: [delete] }
---
# For node-drain only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: squall-cordon }
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: squall-cordon }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: squall-cordon }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: "squall:cordon" }]
