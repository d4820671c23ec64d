# Written by `python -m deploy.generate` from the spec types.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hybridragstacks.hybridrag.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-wave: '-1'
spec:
  group: hybridrag.dev
  scope: Namespaced
  names:
    kind: HybridRagStack
    plural: hybridragstacks
    singular: hybridragstack
    shortNames:
    - hrs
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Step
      type: string
      jsonPath: .status.step
    - name: Documents
      type: integer
      jsonPath: .status.documents
    - name: Repairs
      type: integer
      jsonPath: .status.repairs
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Endpoint
      type: string
      jsonPath: .status.endpoints.mcp
      priority: 1
    - name: Suspended
      type: boolean
      jsonPath: .spec.suspend
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Hybrid search and cited answers over a set of documents, served over MCP.
        required:
        - spec
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 40 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: a stack's name has at most 40 characters, starts with a letter and has no dots, since its Services
            and pods are named after it
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the stack should be.
            properties:
              inference:
                default: Pipelines
                description: '`Pipelines` runs the models through OpenSearch''s ML plugins; `Direct` needs only
                  k-NN.'
                enum:
                - Pipelines
                - Direct
                type: string
              opensearch:
                description: The cluster that holds the documents.
                properties:
                  resources:
                    description: Requests and limits, in place of the defaults.
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the container may use.
                        type: object
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: Labels that the pods' node must have.
                  tolerations:
                    items:
                      description: A taint that the pods tolerate.
                      properties:
                        key:
                          type: string
                          description: Key of the taint.
                        operator:
                          enum: &id002
                          - Exists
                          - Equal
                          type: string
                          description: Whether the value must match.
                        value:
                          type: string
                          description: Value of the taint.
                        effect:
                          enum: &id003
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                          description: Effect to tolerate; all when absent.
                        tolerationSeconds:
                          type: integer
                          description: How long a NoExecute taint is tolerated.
                      type: object
                    type: array
                    description: Taints that the pods tolerate.
                  podLabels:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra labels for the pods.
                  podAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra annotations for the pods.
                  serviceAccountName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    description: Service account of the pods. Its token is never mounted.
                  imagePullSecrets:
                    items:
                      description: Names a Kubernetes object.
                      properties:
                        name:
                          description: Name of the object, in the stack's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required: &id001
                      - name
                      type: object
                    type: array
                    description: Secrets for pulling the image.
                  image:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: Image of the nodes; `opensearchproject/opensearch:3.8.0` when absent. It cannot
                      be downgraded.
                  replicas:
                    default: 1
                    description: Number of nodes, which can only grow. With three, the stack survives the loss of
                      one.
                    maximum: 15
                    minimum: 1
                    type: integer
                  shards:
                    default: 1
                    description: Primary shards of each index. Changing it builds a new index while the old one
                      serves.
                    maximum: 64
                    minimum: 1
                    type: integer
                  prefix:
                    maxLength: 100
                    pattern: ^[a-z0-9][-_a-z0-9]*$
                    type: string
                    description: Start of every name in OpenSearch; `<namespace>.<stack>` when absent. Immutable.
                  storage:
                    description: Each node's volume.
                    properties:
                      size:
                        default: 10Gi
                        description: Size of each node's claim. It can grow, where the storage class allows that.
                        maxLength: 20
                        pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                        type: string
                      className:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                        description: Storage class; the cluster's default when absent. Immutable.
                      retain:
                        default: true
                        description: Keep the claims and the generated Secrets when the stack is deleted.
                        type: boolean
                    type: object
                  env:
                    items:
                      description: One environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          maxLength: 253
                          pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          type: string
                        value:
                          description: Its value.
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    type: array
                    description: Extra environment variables. The heap is half the memory, unless `OPENSEARCH_JAVA_OPTS`
                      sets it.
                  settings:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra node settings, as in `opensearch.yml`.
                  external:
                    description: Use a cluster that someone else runs.
                    properties:
                      url:
                        description: Address of the cluster.
                        maxLength: 2048
                        pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                        type: string
                      loginSecret:
                        description: Secret with the keys `username` and `password`. It may rotate.
                        properties:
                          name:
                            description: Name of the object, in the stack's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required: *id001
                        type: object
                      caSecret:
                        description: Secret with the cluster's private CA. It may rotate.
                        properties:
                          name:
                            description: Name of the object, in the stack's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          key:
                            default: ca.crt
                            description: Key that holds PEM certificates.
                            maxLength: 253
                            pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - url
                    type: object
                  security:
                    description: TLS and logins, which are on when this is absent. The image needs the security
                      plugin.
                    properties:
                      enabled:
                        type: boolean
                        description: Require TLS and a login; `true` when absent. Changing it restarts all nodes
                          together.
                      tlsSecret:
                        description: Your own certificate for HTTP, as `tls.crt`, `tls.key` and `ca.crt`. It may
                          rotate.
                        properties:
                          name:
                            description: Name of the object, in the stack's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required: *id001
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'tlsSecret has no use with enabled: false'
                      rule: '!has(self.enabled) || self.enabled || !has(self.tlsSecret)'
                type: object
                x-kubernetes-validations:
                - message: security is for the managed cluster; an external one takes loginSecret and caSecret
                  rule: '!has(self.external) || !has(self.security) || !(has(self.security.tlsSecret) || has(self.security.enabled)
                    && self.security.enabled)'
                - message: an external cluster takes no image, storage or replicas
                  rule: '!has(self.external) || !(has(self.image) || has(self.storage) || self.replicas > 1)'
                - message: 'a stack cannot move between managed and external: export it, and sync into a new stack'
                  rule: has(self.external) == has(oldSelf.external)
                - message: 'prefix is immutable: the stack''s indexes and models are found by it'
                  rule: '(has(self.prefix) ? self.prefix : '''') == (has(oldSelf.prefix) ? oldSelf.prefix : '''')'
                - message: 'storage.className is immutable: a claim cannot move to another class'
                  rule: '(has(self.storage) && has(self.storage.className) ? self.storage.className : '''') == (has(oldSelf.storage)
                    && has(oldSelf.storage.className) ? oldSelf.storage.className : '''')'
                - message: 'storage.size cannot shrink: Kubernetes only grows claims'
                  rule: '!quantity((has(self.storage) ? self.storage.size : ''10Gi'')).isLessThan(quantity((has(oldSelf.storage)
                    ? oldSelf.storage.size : ''10Gi'')))'
                - message: 'replicas cannot shrink: removing nodes can lose the quorum and the only copy of a shard'
                  rule: self.replicas >= oldSelf.replicas
                default:
                  replicas: 1
                  shards: 1
              embedding:
                description: The model that turns text into vectors. Changing it builds a new index while the old
                  one serves.
                properties:
                  model:
                    default: all-MiniLM-L12-v2
                    description: '`OWNER/NAME[@REVISION]` on Hugging Face, or `/models/FOLDER`. With `url`, that
                      server''s name for it.'
                    maxLength: 200
                    pattern: ^[a-zA-Z0-9/][-_.:/@+a-zA-Z0-9]*$
                    type: string
                  version:
                    maxLength: 200
                    pattern: ^[a-zA-Z0-9/][-_.:/@+a-zA-Z0-9]*$
                    type: string
                    description: A label to change to embed again. For a model in OpenSearch's catalogue, its version
                      there (1.0.2).
                  archive:
                    description: '`Pipelines`: register this zip. `model` is then only a label.'
                    properties:
                      url:
                        description: Where OpenSearch downloads the zip. `hybridrag pack-model` writes one.
                        maxLength: 2048
                        pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                        type: string
                      sha256:
                        description: SHA-256 of the zip.
                        pattern: ^[0-9a-f]{64}$
                        type: string
                      format:
                        default: ONNX
                        description: Format of the model in the zip.
                        enum:
                        - ONNX
                        - TORCH_SCRIPT
                        type: string
                      modelType:
                        default: bert
                        description: Architecture, as `model_type` in the model's `config.json`.
                        maxLength: 63
                        pattern: ^[a-z]([-_a-z0-9]*[a-z0-9])?$
                        type: string
                      pooling:
                        default: MEAN
                        description: How token vectors become one vector.
                        enum:
                        - MEAN
                        - CLS
                        type: string
                    required:
                    - url
                    - sha256
                    type: object
                  url:
                    maxLength: 2048
                    pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                    type: string
                    description: '`Direct`: Ollama or any OpenAI-compatible embedding server, in place of the stack''s
                      own.'
                  apiKeySecret:
                    description: '`Direct`: the server''s API key.'
                    properties:
                      name:
                        description: Name of the object, in the stack's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      key:
                        default: apiKey
                        description: Key within the Secret.
                        maxLength: 253
                        pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                        type: string
                    required: &id004
                    - name
                    type: object
                  queryPrefix:
                    default: ''
                    description: 'Put before each query, in place of any prefix in the model''s files (E5: `query:
                      `).'
                    maxLength: 300
                    type: string
                  passagePrefix:
                    default: ''
                    description: 'The same for each passage (E5: `passage: `).'
                    maxLength: 300
                    type: string
                type: object
                default:
                  model: all-MiniLM-L12-v2
                  queryPrefix: ''
                  passagePrefix: ''
              models:
                description: The stack's own model server, which embeds unless `embedding.url` names another.
                properties:
                  resources:
                    description: Requests and limits, in place of the defaults.
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the container may use.
                        type: object
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: Labels that the pods' node must have.
                  tolerations:
                    items:
                      description: A taint that the pods tolerate.
                      properties:
                        key:
                          type: string
                          description: Key of the taint.
                        operator:
                          enum: *id002
                          type: string
                          description: Whether the value must match.
                        value:
                          type: string
                          description: Value of the taint.
                        effect:
                          enum: *id003
                          type: string
                          description: Effect to tolerate; all when absent.
                        tolerationSeconds:
                          type: integer
                          description: How long a NoExecute taint is tolerated.
                      type: object
                    type: array
                    description: Taints that the pods tolerate.
                  podLabels:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra labels for the pods.
                  podAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra annotations for the pods.
                  serviceAccountName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    description: Service account of the pods. Its token is never mounted.
                  imagePullSecrets:
                    items:
                      description: Names a Kubernetes object.
                      properties:
                        name:
                          description: Name of the object, in the stack's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required: *id001
                      type: object
                    type: array
                    description: Secrets for pulling the image.
                  replicas:
                    default: 1
                    description: Number of pods that always run.
                    maximum: 32
                    minimum: 1
                    type: integer
                  maxReplicas:
                    maximum: 32
                    minimum: 1
                    type: integer
                    description: Number of pods while there is a backlog or a rollout to embed; `replicas` when
                      absent.
                  hub:
                    description: Where models that are not in the image come from.
                    properties:
                      url:
                        maxLength: 2048
                        pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                        type: string
                        description: A mirror to use in place of Hugging Face.
                      tokenSecret:
                        description: A token for private or gated models.
                        properties:
                          name:
                            description: Name of the object, in the stack's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          key:
                            default: token
                            description: Key within the Secret.
                            maxLength: 253
                            pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                            type: string
                        required: &id005
                        - name
                        type: object
                    type: object
                    default: {}
                  volume:
                    description: Models of your own. `embedding.model` then names one as `/models/FOLDER` or `/models/NAME.zip`.
                    properties:
                      claimName:
                        description: PersistentVolumeClaim to mount at `/models`, read-only.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - claimName
                    type: object
                type: object
                x-kubernetes-validations:
                - message: maxReplicas cannot be less than replicas
                  rule: '!has(self.maxReplicas) || self.maxReplicas >= self.replicas'
                default:
                  replicas: 1
                  hub: {}
              llm:
                description: The model that writes answers. Without it the stack only searches.
                properties:
                  url:
                    description: Ollama or any OpenAI-compatible server, with or without `/v1`.
                    maxLength: 2048
                    pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                    type: string
                  model:
                    description: The server's name for the model.
                    maxLength: 200
                    pattern: ^[a-zA-Z0-9/][-_.:/@+a-zA-Z0-9]*$
                    type: string
                  apiKeySecret:
                    description: The server's API key. It may rotate.
                    properties:
                      name:
                        description: Name of the object, in the stack's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      key:
                        default: apiKey
                        description: Key within the Secret.
                        maxLength: 253
                        pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                        type: string
                    required: *id004
                    type: object
                  contextTokens:
                    default: 4096
                    description: Tokens of context that the server gives the model. The prompt is shortened to fit,
                      with the reply.
                    maximum: 2000000
                    minimum: 1024
                    type: integer
                  timeout:
                    default: 2m
                    description: Longest wait for one reply.
                    pattern: ^([1-9][0-9]{0,5}[hms])([0-9]{1,2}[ms]){0,2}$
                    type: string
                  pull:
                    default: false
                    description: Have Ollama pull the model when it is missing.
                    type: boolean
                  systemPrompt:
                    maxLength: 8000
                    minLength: 1
                    type: string
                    description: Extra instructions for every answer.
                  parameters:
                    x-kubernetes-preserve-unknown-fields: true
                    type: object
                    description: Sent with each request in place of the defaults `temperature`, `max_tokens` and
                      `reasoning_effort`.
                required:
                - url
                - model
                type: object
              answers:
                description: Thresholds and budgets of `rag_query`.
                properties:
                  timeBudget:
                    default: 50s
                    description: Time for one `rag_query`, all attempts included. Many clients give up at 60 s.
                    pattern: ^([1-9][0-9]{0,5}[hms])([0-9]{1,2}[ms]){0,2}$
                    type: string
                  maxAttempts:
                    default: 4
                    description: Most calls to the LLM for one question.
                    maximum: 10
                    minimum: 1
                    type: integer
                  minConfidence:
                    default: 0.6
                    description: If the model is less confident of its answer than this, it is asked again with
                      other passages.
                    maximum: 1
                    minimum: 0
                    type: number
                  maxTokens:
                    default: 512
                    description: Longest reply, in tokens.
                    maximum: 32768
                    minimum: 32
                    type: integer
                type: object
                default:
                  timeBudget: 50s
                  maxAttempts: 4
                  minConfidence: 0.6
                  maxTokens: 512
              indexes:
                default:
                - name: documents
                description: Separate collections of documents; the first is the default. Removing one deletes nothing.
                items:
                  description: One collection of documents.
                  properties:
                    name:
                      description: What the tools' `index` argument accepts.
                      maxLength: 63
                      pattern: ^[a-z]([-_a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              sources:
                default: []
                description: Where documents come from.
                items:
                  description: One place that documents come from.
                  properties:
                    name:
                      description: Shown on every hit. Removing or renaming a source removes its documents.
                      maxLength: 63
                      pattern: ^[a-z]([-_a-z0-9]*[a-z0-9])?$
                      type: string
                    index:
                      maxLength: 63
                      pattern: ^[a-z]([-_a-z0-9]*[a-z0-9])?$
                      type: string
                      description: Index to fill; the first when absent.
                    configMap:
                      description: Each key of this ConfigMap is a file.
                      properties:
                        name:
                          description: Name of the object, in the stack's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required: *id001
                      type: object
                    volume:
                      description: Files on a claim.
                      properties:
                        claimName:
                          description: PersistentVolumeClaim to mount, read-only.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        path:
                          default: ''
                          description: Folder within the volume.
                          maxLength: 1024
                          type: string
                      required:
                      - claimName
                      type: object
                    git:
                      description: Files in a repository.
                      properties:
                        url:
                          description: HTTPS, SSH or Git address of the repository, with no password in it.
                          maxLength: 2048
                          pattern: ^((https?|git)://[^\s/@]+|ssh://[^-\s/][^\s/]*|\w[-.\w]*@\w[-.\w]*:[^-\s/]?[^\s/]*)(/\S*)?$
                          type: string
                        ref:
                          default: HEAD
                          description: Branch, tag or full commit id.
                          maxLength: 255
                          pattern: ^\w[-+./@\w]*$
                          type: string
                        path:
                          default: ''
                          description: Folder within the repository. Only it is checked out.
                          maxLength: 1024
                          type: string
                        secret:
                          description: Secret with `username` and `password` (HTTPS), or `ssh-privatekey` and `known_hosts`
                            (SSH).
                          properties:
                            name:
                              description: Name of the object, in the stack's namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required: *id001
                          type: object
                      required:
                      - url
                      type: object
                    urls:
                      items:
                        description: One file to download.
                        properties:
                          url:
                            description: Address of one file.
                            maxLength: 2048
                            pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                            type: string
                          tokenSecret:
                            description: Bearer token for it.
                            properties:
                              name:
                                description: Name of the object, in the stack's namespace.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                              key:
                                description: Key within the Secret.
                                maxLength: 253
                                pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                type: string
                            required: *id005
                            type: object
                        required:
                        - url
                        type: object
                      maxItems: 1000
                      minItems: 1
                      type: array
                      description: Files to download.
                    bucket:
                      description: Objects in S3, Google Cloud Storage or Azure Blob Storage.
                      properties:
                        url:
                          description: '`s3://bucket/folder`, `gs://bucket/folder` or `az://container/folder`.'
                          maxLength: 1024
                          pattern: ^(s3|gs|az)://[a-z0-9][-._a-z0-9]*(/[^/?#]+)*/?$
                          type: string
                        endpoint:
                          maxLength: 2048
                          pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                          type: string
                          description: 'Address of the server: one that speaks S3 in place of AWS, or an Azure storage
                            account.'
                        region:
                          maxLength: 63
                          pattern: ^[-a-z0-9]+$
                          type: string
                          description: Region of an S3 bucket; that of the pod's identity, or else `us-east-1`,
                            when absent.
                        secret:
                          description: Secret with the keys that docs/sources.md lists; the identity of the `sync`
                            pods when absent.
                          properties:
                            name:
                              description: Name of the object, in the stack's namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required: *id001
                          type: object
                      required: &id006
                      - url
                      type: object
                    website:
                      description: Pages of a website.
                      properties:
                        url:
                          description: Address of the site, or of the part of it to read, with no query.
                          maxLength: 2048
                          pattern: ^https?://[^\s/?#@]+(/[^\s?#]*)?$
                          type: string
                        maxPages:
                          default: 1000
                          description: The crawl stops after this many pages, and then keeps those that it has not
                            reached.
                          maximum: 50000
                          minimum: 1
                          type: integer
                        tokenSecret:
                          description: Bearer token for the site. It is sent to no other host.
                          properties:
                            name:
                              description: Name of the object, in the stack's namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                            key:
                              default: token
                              description: Key within the Secret.
                              maxLength: 253
                              pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              type: string
                          required: *id005
                          type: object
                      required:
                      - url
                      type: object
                    container:
                      description: Files that a container of your own puts in a folder.
                      properties:
                        resources:
                          description: Requests and limits, in place of the defaults.
                          properties:
                            requests:
                              additionalProperties:
                                pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                                x-kubernetes-int-or-string: true
                              default: {}
                              description: What the scheduler reserves.
                              type: object
                            limits:
                              additionalProperties:
                                pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                                x-kubernetes-int-or-string: true
                              default: {}
                              description: What the container may use.
                              type: object
                          type: object
                        nodeSelector:
                          additionalProperties:
                            type: string
                          type: object
                          description: Labels that the pods' node must have.
                        tolerations:
                          items:
                            description: A taint that the pods tolerate.
                            properties:
                              key:
                                type: string
                                description: Key of the taint.
                              operator:
                                enum: *id002
                                type: string
                                description: Whether the value must match.
                              value:
                                type: string
                                description: Value of the taint.
                              effect:
                                enum: *id003
                                type: string
                                description: Effect to tolerate; all when absent.
                              tolerationSeconds:
                                type: integer
                                description: How long a NoExecute taint is tolerated.
                            type: object
                          type: array
                          description: Taints that the pods tolerate.
                        podLabels:
                          additionalProperties:
                            type: string
                          type: object
                          description: Extra labels for the pods.
                        podAnnotations:
                          additionalProperties:
                            type: string
                          type: object
                          description: Extra annotations for the pods.
                        serviceAccountName:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                          description: Service account of the pods. Its token is never mounted.
                        imagePullSecrets:
                          items:
                            description: Names a Kubernetes object.
                            properties:
                              name:
                                description: Name of the object, in the stack's namespace.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                            required: *id001
                            type: object
                          type: array
                          description: Secrets for pulling the image.
                        image:
                          description: Image to run.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        command:
                          items:
                            maxLength: 16384
                            type: string
                          maxItems: 100
                          minItems: 1
                          type: array
                          description: Program and arguments; the image's own when absent. No shell reads them.
                        env:
                          default: []
                          description: Its environment.
                          items:
                            description: One environment variable, written as in a pod.
                            properties:
                              name:
                                description: Name of the variable.
                                maxLength: 253
                                pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                type: string
                              value:
                                maxLength: 16384
                                type: string
                                description: Its value.
                              valueFrom:
                                description: Where its value is.
                                properties:
                                  secretKeyRef:
                                    description: One key of a Secret.
                                    properties:
                                      name:
                                        description: Name of the object, in the stack's namespace.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                        type: string
                                      key:
                                        description: Key within the Secret.
                                        maxLength: 253
                                        pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                required:
                                - secretKeyRef
                                type: object
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: a variable takes either value or valueFrom
                              rule: has(self.value) != has(self.valueFrom)
                          maxItems: 100
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        timeout:
                          default: 1h
                          description: A run that takes longer is stopped, and counts as failed.
                          pattern: ^([1-9][0-9]{0,5}[hms])([0-9]{1,2}[ms]){0,2}$
                          type: string
                        storage:
                          description: The claim that keeps the folder between runs.
                          properties:
                            size:
                              default: 5Gi
                              description: Size of the claim. It can grow, where the storage class allows that.
                              maxLength: 20
                              pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                              type: string
                            className:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                              description: Storage class; the cluster's default when absent.
                          type: object
                          default:
                            size: 5Gi
                      required:
                      - image
                      type: object
                    include:
                      default: []
                      description: Read only paths that match, in `.gitignore` syntax.
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 100
                      type: array
                    exclude:
                      default: []
                      description: Leave out paths that match.
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 100
                      type: array
                    interval:
                      pattern: ^([1-9][0-9]{0,5}[hms])([0-9]{1,2}[ms]){0,2}$
                      type: string
                      description: Time between syncs; 10m when absent, or 1h for a website. A ConfigMap is synced
                        when it changes.
                    metadata:
                      additionalProperties:
                        type: string
                      default: {}
                      description: Added to every document, for filters.
                      type: object
                    showMetadata:
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 10
                      type: array
                      description: Keys of metadata that each hit carries, such as `owner`.
                    outdated:
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 100
                      type: array
                      description: More paths whose documents are outdated. One that starts with `!` never is, and
                        with `[]` none is.
                    link:
                      maxLength: 1024
                      minLength: 1
                      type: string
                      description: Template of each hit's link, with `{path}`, `{stem}`, `{route}`, `{id}` and `{revision}`.
                    keepQuery:
                      items:
                        maxLength: 253
                        pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                        type: string
                      maxItems: 20
                      type: array
                      description: Query parameters of `urls` that stay in their links. The others may be credentials,
                        and are hidden.
                    encoding:
                      maxLength: 40
                      pattern: ^[-.:\w]+$
                      type: string
                      description: Encoding of the text files that state none, such as `windows-1252`; UTF-8 when
                        absent.
                    fields:
                      description: Names of the fields in JSON, JSON Lines and CSV records.
                      properties:
                        id:
                          maxLength: 1024
                          minLength: 1
                          type: string
                          description: Field that holds a record's id; `id` or `_id` when absent.
                        title:
                          maxLength: 1024
                          minLength: 1
                          type: string
                          description: Field that holds its title; `title` when absent.
                        body:
                          maxLength: 1024
                          minLength: 1
                          type: string
                          description: Field that holds its text; `body`, `text` or `content` when absent.
                        url:
                          maxLength: 1024
                          minLength: 1
                          type: string
                          description: Field that holds its link; `url` when absent.
                        updated:
                          maxLength: 1024
                          minLength: 1
                          type: string
                          description: Field that holds the date of its last change; `updated`, `modified`, `date`
                            or the like when absent.
                        metadata:
                          default: []
                          description: Fields to keep as metadata, besides the record's own `metadata` object.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                      type: object
                    allowMassDelete:
                      default: false
                      description: Let a sync delete when all files are missing, or most of a source that has 20
                        documents or more.
                      type: boolean
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a source takes exactly one of configMap, volume, git, urls, bucket, website and container
                    rule: '[has(self.configMap), has(self.volume), has(self.git), has(self.urls), has(self.bucket),
                      has(self.website), has(self.container)].exists_one(kind, kind)'
                  - message: the source name "api" is kept for documents written through the tools
                    rule: self.name != 'api'
                  - message: a link's placeholders are {path}, {stem}, {route}, {id}, {revision}
                    rule: '!has(self.link) || self.link.matches(''^([^{}]|[{](path|stem|route|id|revision)[}])*$'')'
                  - message: keepQuery needs urls
                    rule: '!has(self.keepQuery) || has(self.urls)'
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              retrieval:
                description: How documents are split and ranked.
                properties:
                  fusion:
                    default: z_score
                    description: How keyword and vector scores are combined.
                    enum:
                    - z_score
                    - min_max
                    - rrf
                    type: string
                  keywordWeight:
                    default: 0.5
                    description: Share of the keyword score; vectors get the rest.
                    maximum: 1
                    minimum: 0
                    type: number
                  candidates:
                    default: 100
                    description: How many documents the keyword search and the vector search each pass on to be
                      combined.
                    maximum: 1000
                    minimum: 10
                    type: integer
                  languages:
                    default:
                    - english
                    description: Languages for keyword search. Changing them builds a new index while the old one
                      serves.
                    items:
                      enum:
                      - arabic
                      - armenian
                      - basque
                      - bengali
                      - brazilian
                      - bulgarian
                      - catalan
                      - cjk
                      - czech
                      - danish
                      - dutch
                      - english
                      - estonian
                      - finnish
                      - french
                      - galician
                      - german
                      - greek
                      - hindi
                      - hungarian
                      - indonesian
                      - irish
                      - italian
                      - latvian
                      - lithuanian
                      - norwegian
                      - persian
                      - portuguese
                      - romanian
                      - russian
                      - sorani
                      - spanish
                      - standard
                      - swedish
                      - thai
                      - turkish
                      type: string
                    maxItems: 8
                    minItems: 1
                    type: array
                  passageWords:
                    default: 50
                    description: Size that passages aim at, in words. It must fit the embedding model. A change
                      embeds again.
                    maximum: 1000
                    minimum: 16
                    type: integer
                  splitter:
                    default: structure
                    description: '`structure` follows headings and sentences; `windows` counts words. A change embeds
                      again.'
                    enum:
                    - structure
                    - windows
                    type: string
                  compressVectors:
                    default: false
                    description: Search with one byte for each dimension, not four. A change copies the index, and
                      embeds nothing.
                    type: boolean
                type: object
                default:
                  fusion: z_score
                  keywordWeight: 0.5
                  candidates: 100
                  languages:
                  - english
                  passageWords: 50
                  splitter: structure
                  compressVectors: false
              checks:
                default: []
                description: Searches that must work for the stack to be Ready, and before a new index replaces
                  the old one.
                items:
                  description: A search, and the documents that it must find.
                  properties:
                    query:
                      description: What to search for.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    ids:
                      description: Ids of the documents that must all be among the hits.
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 20
                      minItems: 1
                      type: array
                    k:
                      description: Number of hits.
                      maximum: 50
                      minimum: 1
                      type: integer
                    index:
                      maxLength: 63
                      pattern: ^[a-z]([-_a-z0-9]*[a-z0-9])?$
                      type: string
                      description: Index to search; the first when absent.
                  required:
                  - query
                  - ids
                  type: object
                maxItems: 50
                type: array
              rollout:
                description: How an index is replaced.
                properties:
                  keepPrevious:
                    default: 24h
                    description: How long a replaced index is kept, so that reverting the edit is quick.
                    pattern: ^([1-9][0-9]{0,5}[hms])([0-9]{1,2}[ms]){0,2}$
                    type: string
                type: object
                default:
                  keepPrevious: 24h
              backup:
                description: Scheduled backups, and the restore of an index that is lost.
                properties:
                  schedule:
                    default: 0 3 * * *
                    description: 'When to make one: the five fields of cron, in UTC.'
                    maxLength: 200
                    pattern: ^[-*/,0-9]+( [-*/,#0-9A-Za-z]+){4}$
                    type: string
                  bucket:
                    description: Keep them in an object store.
                    properties:
                      url:
                        description: '`s3://bucket/folder`, `gs://bucket/folder` or `az://container/folder`.'
                        maxLength: 1024
                        pattern: ^(s3|gs|az)://[a-z0-9][-._a-z0-9]*(/[^/?#]+)*/?$
                        type: string
                      endpoint:
                        maxLength: 2048
                        pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                        type: string
                        description: 'Address of the server: one that speaks S3 in place of AWS, or an Azure storage
                          account.'
                      region:
                        maxLength: 63
                        pattern: ^[-a-z0-9]+$
                        type: string
                        description: Region of an S3 bucket; that of the pod's identity, or else `us-east-1`, when
                          absent.
                      secret:
                        description: Secret with the keys that docs/sources.md lists; the identity of the `sync`
                          pods when absent.
                        properties:
                          name:
                            description: Name of the object, in the stack's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required: *id001
                        type: object
                    required: *id006
                    type: object
                  volume:
                    description: Keep them on a claim, which is lost with its namespace.
                    properties:
                      claimName:
                        description: PersistentVolumeClaim to write to.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      path:
                        default: ''
                        description: Folder within the volume.
                        maxLength: 1024
                        type: string
                    required:
                    - claimName
                    type: object
                  keep:
                    default: 7
                    description: How many of this stack's backups to keep.
                    maximum: 500
                    minimum: 1
                    type: integer
                  restore:
                    default: true
                    description: When an index has to be created from nothing, fill it from the last backup first.
                    type: boolean
                  restoreFrom:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    description: 'Another namespace, whose stack of this name gives its backups to this one: for
                      a drill or a move.'
                type: object
                x-kubernetes-validations:
                - message: backup takes either bucket or volume
                  rule: has(self.bucket) != has(self.volume)
              mcp:
                description: The MCP server.
                properties:
                  resources:
                    description: Requests and limits, in place of the defaults.
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the container may use.
                        type: object
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: Labels that the pods' node must have.
                  tolerations:
                    items:
                      description: A taint that the pods tolerate.
                      properties:
                        key:
                          type: string
                          description: Key of the taint.
                        operator:
                          enum: *id002
                          type: string
                          description: Whether the value must match.
                        value:
                          type: string
                          description: Value of the taint.
                        effect:
                          enum: *id003
                          type: string
                          description: Effect to tolerate; all when absent.
                        tolerationSeconds:
                          type: integer
                          description: How long a NoExecute taint is tolerated.
                      type: object
                    type: array
                    description: Taints that the pods tolerate.
                  podLabels:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra labels for the pods.
                  podAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra annotations for the pods.
                  serviceAccountName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    description: Service account of the pods. Its token is never mounted.
                  imagePullSecrets:
                    items:
                      description: Names a Kubernetes object.
                      properties:
                        name:
                          description: Name of the object, in the stack's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required: *id001
                      type: object
                    type: array
                    description: Secrets for pulling the image.
                  replicas:
                    default: 1
                    description: Number of server pods.
                    maximum: 50
                    minimum: 1
                    type: integer
                  auth:
                    description: How callers prove who they are.
                    properties:
                      tokenSecret:
                        description: Your own Secret of bearer tokens, one on each line. It replaces the generated
                          `<stack>-mcp`.
                        properties:
                          name:
                            description: Name of the object, in the stack's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          key:
                            default: token
                            description: Key within the Secret.
                            maxLength: 253
                            pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                            type: string
                        required: *id005
                        type: object
                      jwt:
                        description: Verify JWTs instead of fixed tokens.
                        properties:
                          jwksUrl:
                            description: Where the issuer publishes its keys.
                            maxLength: 2048
                            pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                            type: string
                          issuer:
                            description: Required `iss` claim. If it is a URL, clients are sent there to sign in.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          audience:
                            description: Required `aud` claim.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          writeScope:
                            default: hybridrag:write
                            description: Scope that the writing tools require.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          groupsClaim:
                            default: groups
                            description: Claim that lists a user's groups, for `mcp.access`.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          scopes:
                            items:
                              maxLength: 256
                              pattern: ^[!#-\[\]-~]+$
                              type: string
                            maxItems: 20
                            type: array
                            description: Scopes that a client asks for at sign-in; when absent, `writeScope` unless
                              the stack is read-only.
                        required:
                        - jwksUrl
                        - issuer
                        - audience
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set tokenSecret or jwt, not both
                      rule: '!(has(self.tokenSecret) && has(self.jwt))'
                    default: {}
                  access:
                    items:
                      description: The rights of one team or program.
                      properties:
                        name:
                          description: Names the caller in the log. Its token is in the Secret `<stack>-mcp-<name>`.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        indexes:
                          items:
                            maxLength: 63
                            pattern: ^[a-z]([-_a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 20
                          minItems: 1
                          type: array
                          description: Indexes that it may use; all when absent.
                        sources:
                          items:
                            maxLength: 63
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                          description: Sources that it may read besides its own; when absent, all but other entries'
                            own.
                        write:
                          default: false
                          description: Let it write and delete in a source of its own, `api-<name>`.
                          type: boolean
                        admin:
                          default: false
                          description: Grant everything that the stack's own token may do.
                          type: boolean
                        groups:
                          default: []
                          description: With `auth.jwt`, the entry applies to a JWT that has any of these groups.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    description: Limited rights, by team. Once it is set, a JWT that matches no entry is refused.
                  readOnly:
                    default: false
                    description: Remove the writing tools.
                    type: boolean
                  page:
                    default: true
                    description: Serve the search page at `/`.
                    type: boolean
                  publicUrl:
                    maxLength: 2048
                    pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                    type: string
                    description: The server's address behind a proxy, with any path prefix that the proxy strips.
                  serviceType:
                    default: ClusterIP
                    description: Type of the Service `<stack>-mcp`.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
                default:
                  replicas: 1
                  auth: {}
                  readOnly: false
                  page: true
                  serviceType: ClusterIP
              insights:
                description: Record searches and questions, to learn what people fail to find. Removing it deletes
                  the record.
                properties:
                  keep:
                    default: 30d
                    description: How long a search or a question is kept, in days or hours.
                    pattern: ^[1-9][0-9]{0,2}[dh]$
                    type: string
                type: object
              sync:
                description: The pods of the Jobs that sync, embed, copy, mend, back up and restore documents.
                properties:
                  resources:
                    description: Requests and limits, in place of the defaults.
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the container may use.
                        type: object
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: Labels that the pods' node must have.
                  tolerations:
                    items:
                      description: A taint that the pods tolerate.
                      properties:
                        key:
                          type: string
                          description: Key of the taint.
                        operator:
                          enum: *id002
                          type: string
                          description: Whether the value must match.
                        value:
                          type: string
                          description: Value of the taint.
                        effect:
                          enum: *id003
                          type: string
                          description: Effect to tolerate; all when absent.
                        tolerationSeconds:
                          type: integer
                          description: How long a NoExecute taint is tolerated.
                      type: object
                    type: array
                    description: Taints that the pods tolerate.
                  podLabels:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra labels for the pods.
                  podAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra annotations for the pods.
                  serviceAccountName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    description: Service account of the pods. Its token is never mounted.
                  imagePullSecrets:
                    items:
                      description: Names a Kubernetes object.
                      properties:
                        name:
                          description: Name of the object, in the stack's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required: *id001
                      type: object
                    type: array
                    description: Secrets for pulling the image.
                type: object
                default: {}
              network:
                description: Who may call in, and how calls get out.
                properties:
                  policy:
                    default: true
                    description: Guard OpenSearch, Dashboards and the model server with NetworkPolicies.
                    type: boolean
                  allowFrom:
                    default: []
                    description: Who may reach them besides the stack's own pods and the operator.
                    items:
                      description: A caller that the NetworkPolicy admits.
                      properties:
                        namespaceSelector:
                          description: Namespaces to admit.
                          properties:
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must all match; none selects everything.
                              type: object
                          type: object
                        podSelector:
                          description: Pods to admit, in those namespaces or else in the stack's.
                          properties:
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must all match; none selects everything.
                              type: object
                          type: object
                        ipBlock:
                          description: Addresses to admit.
                          properties:
                            cidr:
                              description: Address range, such as `192.0.2.0/24`.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - cidr
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: a peer takes selectors or an ipBlock
                        rule: has(self.ipBlock) != (has(self.namespaceSelector) || has(self.podSelector))
                    maxItems: 50
                    type: array
                  proxy:
                    maxLength: 2048
                    pattern: ^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$
                    type: string
                    description: HTTP proxy for calls that leave the cluster.
                  noProxy:
                    default: []
                    description: Further hosts and domains to reach directly.
                    items:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                  caBundle:
                    description: ConfigMap of CAs to trust beside the public ones.
                    properties:
                      name:
                        description: Name of the object, in the stack's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      key:
                        default: ca.crt
                        description: Key that holds PEM certificates.
                        maxLength: 253
                        pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                        type: string
                    required:
                    - name
                    type: object
                type: object
                default:
                  policy: true
                  allowFrom: []
                  noProxy: []
              dashboards:
                description: OpenSearch Dashboards.
                properties:
                  resources:
                    description: Requests and limits, in place of the defaults.
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the scheduler reserves.
                        type: object
                      limits:
                        additionalProperties:
                          pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$
                          x-kubernetes-int-or-string: true
                        default: {}
                        description: What the container may use.
                        type: object
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: Labels that the pods' node must have.
                  tolerations:
                    items:
                      description: A taint that the pods tolerate.
                      properties:
                        key:
                          type: string
                          description: Key of the taint.
                        operator:
                          enum: *id002
                          type: string
                          description: Whether the value must match.
                        value:
                          type: string
                          description: Value of the taint.
                        effect:
                          enum: *id003
                          type: string
                          description: Effect to tolerate; all when absent.
                        tolerationSeconds:
                          type: integer
                          description: How long a NoExecute taint is tolerated.
                      type: object
                    type: array
                    description: Taints that the pods tolerate.
                  podLabels:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra labels for the pods.
                  podAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                    description: Extra annotations for the pods.
                  serviceAccountName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    description: Service account of the pods. Its token is never mounted.
                  imagePullSecrets:
                    items:
                      description: Names a Kubernetes object.
                      properties:
                        name:
                          description: Name of the object, in the stack's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required: *id001
                      type: object
                    type: array
                    description: Secrets for pulling the image.
                  enabled:
                    default: false
                    description: Deploy OpenSearch Dashboards, as the Service `<stack>-dashboards` on port 5601.
                    type: boolean
                  image:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: Its image; when absent, the official one of the version in the tag of `opensearch.image`.
                type: object
                default:
                  enabled: false
              suspend:
                default: false
                description: Stop reconciling. The stack keeps serving.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: 'inference: Direct takes no embedding.archive'
              rule: self.inference != 'Direct' || !has(self.embedding.archive)
            - message: 'embedding.url and embedding.apiKeySecret need inference: Direct'
              rule: self.inference == 'Direct' || !(has(self.embedding.url) || has(self.embedding.apiKeySecret))
            - message: embedding.apiKeySecret is the key of the server in embedding.url, which is not set
              rule: has(self.embedding.url) || !has(self.embedding.apiKeySecret) || self.inference != 'Direct'
            - message: dashboards needs the managed OpenSearch; an external cluster brings its own
              rule: '!self.dashboards.enabled || !has(self.opensearch.external)'
            - message: each index named in sources must be listed in indexes
              rule: self.sources.all(item, !has(item.index) || self.indexes.exists(i, i.name == item.index))
            - message: each index named in checks must be listed in indexes
              rule: self.checks.all(item, !has(item.index) || self.indexes.exists(i, i.name == item.index))
            - message: indexes must have different names
              rule: self.indexes.all(a, self.indexes.exists_one(b, a.name == b.name))
            - message: sources must have different names
              rule: self.sources.all(a, self.sources.exists_one(b, a.name == b.name))
            - message: each index named in mcp.access must be listed in indexes
              rule: '!has(self.mcp.access) || self.mcp.access.all(a, !has(a.indexes) || a.indexes.all(name, self.indexes.exists(i,
                i.name == name)))'
            - message: 'the source api-<name> belongs to the entry <name> of mcp.access: rename one of them'
              rule: '!has(self.mcp.access) || self.mcp.access.all(a, !self.sources.exists(s, s.name == ''api-''
                + a.name))'
            - message: the entries of mcp.access must have different names
              rule: '!has(self.mcp.access) || self.mcp.access.all(a, self.mcp.access.exists_one(b, a.name == b.name))'
          status:
            description: What it is.
            properties:
              observedGeneration:
                default: -1
                description: Generation of the spec that this status describes.
                type: integer
              conditions:
                items:
                  description: One thing that is or is not true of the stack.
                  properties:
                    type:
                      description: '`Ready`, `SearchReady`, `AnswersReady`, `SourcesFresh`, `Reconciling`, `Stalled`,
                        `Suspended` or

                        `LanguagesUnread`.'
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The step or circumstance that decides it.
                      type: string
                    message:
                      description: What happened, and what to do.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: Generation of the spec that it describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  - observedGeneration
                  type: object
                type: array
                description: Summary of the steps.
              step:
                type: string
                description: The step at work or at fault.
              steps:
                items:
                  description: Where one step stands.
                  properties:
                    name:
                      description: Name of the step.
                      type: string
                    state:
                      description: '`Working` on a remedy, `Waiting` on something outside, or `Pending` on an earlier
                        step.'
                      enum:
                      - InSync
                      - Working
                      - Waiting
                      - Pending
                      - Stalled
                      type: string
                    message:
                      type: string
                      description: What it found.
                    syncedGeneration:
                      type: integer
                      description: Last generation for which it was in sync. A fix within that generation counts
                        as a repair.
                  required:
                  - name
                  - state
                  type: object
                type: array
                description: Each step, in order.
              endpoints:
                description: Addresses of the stack.
                properties:
                  mcp:
                    description: Streamable HTTP.
                    type: string
                  sse:
                    description: Server-sent events.
                    type: string
                  opensearch:
                    description: OpenSearch.
                    type: string
                  dashboards:
                    type: string
                    description: OpenSearch Dashboards.
                required:
                - mcp
                - sse
                - opensearch
                type: object
              security:
                description: Logins and CA, while `opensearch.security` is on.
                properties:
                  readerSecret:
                    description: Secret with the `username` and `password` of a login that can only read.
                    type: string
                  writerSecret:
                    description: The same for a login that can also write documents.
                    type: string
                  caConfigMap:
                    description: ConfigMap with the CAs to trust, under `ca.crt`.
                    type: string
                required:
                - readerSecret
                - writerSecret
                - caConfigMap
                type: object
              tokenSecrets:
                items:
                  type: string
                type: array
                description: Secrets with the tokens of the entries in `mcp.access`.
              documents:
                type: integer
                description: Documents in all indexes.
              indexes:
                items:
                  description: One declared index, by its names in OpenSearch.
                  properties:
                    name:
                      description: Name in the spec.
                      type: string
                    alias:
                      description: What OpenSearch clients read and write.
                      type: string
                    serving:
                      description: Index behind the alias.
                      type: string
                    model:
                      description: Embedding model of that index.
                      type: string
                    revision:
                      type: string
                      description: The commit, or the digest of a folder, at which that model is pinned.
                    splitter:
                      enum:
                      - structure
                      - windows
                      type: string
                      description: How that index cuts documents into passages.
                    ingestPipeline:
                      type: string
                      description: Applied to every write.
                    hybridPipeline:
                      type: string
                      description: Applied to every search.
                    ragPipeline:
                      type: string
                      description: Name it as `search_pipeline` to get an answer.
                  required:
                  - name
                  - alias
                  - serving
                  - model
                  type: object
                type: array
                description: Names in OpenSearch.
              sources:
                items:
                  description: One source and its last sync.
                  properties:
                    name:
                      description: Name in the spec.
                      type: string
                    addedIn:
                      type: integer
                      description: Generation of the spec that first had it.
                    documents:
                      description: Its documents in the index.
                      type: integer
                    whole:
                      type: boolean
                      description: Whether its first sync has ended, vectors included. Later syncs do not take that
                        back.
                    progress:
                      type: string
                      description: How far the running sync is.
                    revision:
                      type: string
                      description: What was last synced.
                    written:
                      type: integer
                      description: Documents that the last sync wrote.
                    deleted:
                      type: integer
                      description: Documents that the last sync deleted.
                    skipped:
                      items:
                        description: A file or a record that a sync left out.
                        properties:
                          path:
                            description: The file, or the record within it.
                            type: string
                          reason:
                            description: Why it was not indexed.
                            type: string
                        required:
                        - path
                        - reason
                        type: object
                      type: array
                      description: The first files and records that it could not index.
                    skippedCount:
                      type: integer
                      description: How many there were.
                    lastSuccess:
                      format: date-time
                      type: string
                      description: When a sync last ended well.
                    lastError:
                      type: string
                      description: Why the last sync failed, if it did.
                  required:
                  - name
                  type: object
                type: array
                description: Each source's last sync.
              removedSources:
                items:
                  description: A source that has left the spec, or this index, and whose documents are not yet deleted.
                  properties:
                    name:
                      description: Its name in the earlier spec.
                      type: string
                    index:
                      description: The index that holds them.
                      type: string
                    removedIn:
                      description: Generation of the spec that first lacked it.
                      type: integer
                    documents:
                      description: How many are left.
                      type: integer
                    waitsFor:
                      description: Sources that may be taking its place. Its documents stay until each of these
                        has its own.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  - index
                  - removedIn
                  - documents
                  type: object
                type: array
                description: Sources whose documents are about to be deleted.
              vectors:
                items:
                  description: The documents of one index that are found by keyword only.
                  properties:
                    index:
                      description: Name in the spec.
                      type: string
                    waiting:
                      description: Documents that are still to be embedded.
                      type: integer
                    refused:
                      type: integer
                      description: Documents with a passage that could not be embedded. The step `Vectors` names
                        one, with the cause.
                    timeLeft:
                      type: string
                      description: An estimate; absent while nothing is being embedded.
                    detour:
                      type: string
                      description: '`Pipelines`: why ML Commons embeds them, and not the stack''s own server, which
                        is faster.'
                  required:
                  - index
                  - waiting
                  type: object
                type: array
                description: Each index that has documents still to embed.
              records:
                items:
                  description: What other OpenSearch clients have written to one index.
                  properties:
                    index:
                      description: Name in the spec.
                      type: string
                    waiting:
                      description: Their documents that wait to be checked, or to get their passages and vectors.
                      type: integer
                    checked:
                      additionalProperties:
                        type: integer
                      description: Sequence number up to which each shard has been checked.
                      type: object
                  required:
                  - index
                  type: object
                type: array
                description: Each index's documents that wait to be mended.
              backup:
                description: Backups and restores, while `spec.backup` is set.
                properties:
                  location:
                    description: Where they are kept.
                    type: string
                  lastBackup:
                    type: string
                    description: Name of the last good one that this stack made.
                  lastSuccess:
                    format: date-time
                    type: string
                    description: When that one was complete and verified.
                  due:
                    format: date-time
                    type: string
                    description: When the next is due; absent while the stack is empty.
                  progress:
                    type: string
                    description: What the running Job is doing.
                  lastError:
                    type: string
                    description: Why the store cannot be used, or the last backup failed.
                  damaged:
                    items:
                      type: string
                    type: array
                    description: Backups that were found damaged, and passed over.
                  damagedNames:
                    items:
                      type: string
                    type: array
                    description: The names of those backups, in the same order.
                  restores:
                    items:
                      description: What became of an index that was created from nothing.
                      properties:
                        index:
                          description: Name in the spec.
                          type: string
                        time:
                          description: When the restore ended.
                          format: date-time
                          type: string
                        backup:
                          type: string
                          description: The backup, or the kept index, that it was filled from; absent if there was
                            none.
                        documents:
                          description: Documents that were restored.
                          type: integer
                        embedded:
                          description: Those of them that had to be embedded again.
                          type: integer
                        leftOut:
                          items:
                            type: string
                          type: array
                          description: Sources in the backup that the spec does not give this index.
                        sourcesSynced:
                          format: date-time
                          type: string
                          description: When the sources had all synced after it.
                      required:
                      - index
                      - time
                      type: object
                    type: array
                    description: The last restore of each index that was created from nothing.
                  request:
                    description: The last request that was answered.
                    properties:
                      id:
                        description: Names the request.
                        type: string
                      succeeded:
                        description: Whether it was carried out.
                        type: boolean
                      message:
                        description: What was done, or why not.
                        type: string
                    required:
                    - id
                    - succeeded
                    - message
                    type: object
                  storeProof:
                    type: string
                    description: Fingerprint of the store's settings that last worked. While it matches, the store
                      is not tried.
                required:
                - location
                type: object
              repairs:
                type: integer
                description: Repairs so far.
              history:
                items:
                  description: A repair, or a change in a condition.
                  properties:
                    time:
                      description: When it happened.
                      format: date-time
                      type: string
                    reason:
                      description: 'As in the Event: `Repaired`, or a transition such as `Ready`, `NotReady` or
                        `Stalled`.'
                      type: string
                    step:
                      type: string
                      description: The step concerned.
                    message:
                      description: What happened.
                      type: string
                  required:
                  - time
                  - reason
                  - message
                  type: object
                type: array
                description: The latest transitions and repairs, oldest first.
              llmProof:
                type: string
                description: Fingerprint of the LLM set-up that last answered. While it matches, the LLM is not
                  asked again.
              lastHandledReconcile:
                type: string
                description: Value of the `hybridrag.dev/reconcile` annotation that was last acted on.
            type: object
            default:
              observedGeneration: -1
