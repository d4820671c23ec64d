# Written by `python -m deploy.generate` from the Helm chart.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hybridrag-operator
  namespace: hybridrag-system
  labels:
    app.kubernetes.io/name: hybridrag
    app.kubernetes.io/component: operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hybridrag-stacks
  labels:
    app.kubernetes.io/name: hybridrag
    app.kubernetes.io/component: operator
rules:
- apiGroups:
  - hybridrag.dev
  resources:
  - hybridragstacks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - hybridrag.dev
  resources:
  - hybridragstacks/status
  verbs:
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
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
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hybridrag-view
  labels:
    app.kubernetes.io/name: hybridrag
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - hybridrag.dev
  resources:
  - hybridragstacks
  - hybridragstacks/status
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hybridrag-edit
  labels:
    app.kubernetes.io/name: hybridrag
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - hybridrag.dev
  resources:
  - hybridragstacks
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hybridrag-stacks
  labels:
    app.kubernetes.io/name: hybridrag
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hybridrag-stacks
subjects:
- kind: ServiceAccount
  name: hybridrag-operator
  namespace: hybridrag-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hybridrag-operator
  namespace: hybridrag-system
  labels:
    app.kubernetes.io/name: hybridrag
    app.kubernetes.io/component: operator
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - hybridrag-operator
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hybridrag-operator
  namespace: hybridrag-system
  labels:
    app.kubernetes.io/name: hybridrag
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hybridrag-operator
subjects:
- kind: ServiceAccount
  name: hybridrag-operator
  namespace: hybridrag-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hybridrag-operator
  namespace: hybridrag-system
  labels:
    app.kubernetes.io/name: hybridrag
    app.kubernetes.io/component: operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hybridrag
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: hybridrag
    spec:
      serviceAccountName: hybridrag-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: hybridrag-image:latest
        imagePullPolicy: IfNotPresent
        args:
        - operator
        env:
        - name: HYBRIDRAG_IMAGE
          value: hybridrag-image:latest
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        ports:
        - name: metrics
          containerPort: 8080
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          limits:
            memory: 768Mi
          requests:
            cpu: 50m
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir:
          sizeLimit: 64Mi
