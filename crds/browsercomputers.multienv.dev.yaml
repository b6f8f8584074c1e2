# Generated from operator/multienv/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: browsercomputers.multienv.dev
spec:
  group: multienv.dev
  scope: Namespaced
  names:
    kind: BrowserComputer
    listKind: BrowserComputerList
    plural: browsercomputers
    singular: browsercomputer
    shortNames:
    - bc
    categories:
    - multienv-all
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      type: string
    - name: Phase
      jsonPath: .status.phase
      type: string
    - name: Network
      jsonPath: .status.network.mode
      type: string
    - name: Episode
      jsonPath: .status.episode.number
      type: integer
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Status
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      type: string
    - name: Enforced
      jsonPath: .status.conditions[?(@.type=="NetworkEnforced")].status
      type: string
      priority: 1
    - name: Gateway
      jsonPath: .status.gateway.url
      type: string
      priority: 1
    selectableFields: []
    schema:
      openAPIV3Schema:
        type: object
        description: Chromium on a pod of its own. A MultiEnv makes these; one applied alone gets a gateway to itself.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The browser, and, when it is applied alone, its gateway.
            properties:
              roles:
                description: Kinds of caller, each with its own token. The role `default` always exists; list it to hide tools
                  from it.
                items:
                  description: A kind of caller. Its token is under role.<name> in the access Secret; that of `default` is
                    under agent.
                  properties:
                    name:
                      description: The role's name, which tools see with each call.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: use lower-case letters, digits and '-', and start and end with no '-'
                        rule: self.matches('^[a-z0-9]([a-z0-9-]*[a-z0-9])?$')
                    browserAccess:
                      description: 'What it may do with every browser. ReadOnly can look and navigate; on an MCP browser,
                        use read-only tools. Default: "Interactive".'
                      enum:
                      - Interactive
                      - ReadOnly
                      - None
                      type: string
                    hiddenTools:
                      description: Tools that this role can neither see nor call, by the names that the gateway lists; * for
                        all.
                      items:
                        maxLength: 128
                        minLength: 1
                        type: string
                      maxItems: 512
                      type: array
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'control is the harness itself: pick another name'
                    rule: self.name != 'control'
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              gateway:
                description: Who may reach the gateway, and how.
                properties:
                  resources:
                    description: CPU, memory and disk of the main container.
                    properties:
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: 'What the scheduler sets aside, such as cpu: 250m.'
                        maxProperties: 16
                        type: object
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: 'What may not be exceeded: cpu, memory, ephemeral-storage.'
                        maxProperties: 16
                        type: object
                    type: object
                  runtimeClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    type: string
                    description: A RuntimeClass, such as gVisor or Kata, for stronger isolation.
                  nodeSelector:
                    additionalProperties:
                      maxLength: 317
                      type: string
                    description: Labels that the pod's node must have.
                    maxProperties: 64
                    type: object
                  tolerations:
                    description: Taints that the pod tolerates.
                    items:
                      description: A taint that the pod tolerates.
                      properties:
                        key:
                          maxLength: 317
                          type: string
                          description: The taint's key. Leave it out, with operator Exists, for every taint.
                        operator:
                          enum:
                          - Equal
                          - Exists
                          type: string
                          description: How the value is compared. Equal if left out.
                        value:
                          maxLength: 317
                          type: string
                          description: The taint's value.
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                          description: The taint's effect. Leave it out for every effect.
                        tolerationSeconds:
                          type: integer
                          description: How long the pod stays on a node with a NoExecute taint.
                      type: object
                    maxItems: 32
                    type: array
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    type: string
                    description: The pod's PriorityClass.
                  allowFrom:
                    items:
                      description: Callers, as in a NetworkPolicy. Pods that belong to an env never match.
                      properties:
                        podSelector:
                          description: 'Pods with these labels: in this namespace, unless namespaceSelector is set.'
                          properties:
                            matchLabels:
                              additionalProperties:
                                maxLength: 317
                                type: string
                              description: Labels that an object must have.
                              maxProperties: 64
                              type: object
                          type: object
                        namespaceSelector:
                          description: Pods in namespaces with these labels.
                          properties:
                            matchLabels:
                              additionalProperties:
                                maxLength: 317
                                type: string
                              description: Labels that an object must have.
                              maxProperties: 64
                              type: object
                          type: object
                        ipBlock:
                          description: Callers from these addresses.
                          properties:
                            cidr:
                              description: The range, such as 192.0.2.0/24.
                              format: cidr
                              maxLength: 49
                              type: string
                          required:
                          - cidr
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set ipBlock alone, or podSelector and namespaceSelector
                        rule: has(self.ipBlock) != (has(self.podSelector) || has(self.namespaceSelector))
                    maxItems: 32
                    type: array
                    description: 'Who may connect, beside the operator. If left out: the pods of this namespace that belong
                      to no env.'
                  publicUrl:
                    maxLength: 4096
                    pattern: ^(?i)https?://([^/@\s?#:\[\]\\]+|\[[0-9a-f:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?([/?#].*)?$
                    type: string
                    x-kubernetes-validations:
                    - message: write a full address, such as https://shop.test/
                      rule: self.matches('^(?i)https?://')
                    description: The address under which callers outside the cluster reach the gateway, with a path prefix
                      if it has one.
                  ingress:
                    description: Make an Ingress for publicUrl. Name the ingress controller's pods in allowFrom.
                    properties:
                      className:
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                        description: The IngressClass. The cluster's default if left out.
                      tlsSecretName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                        description: The Secret with the host's certificate.
                    type: object
                  httpRoute:
                    description: Make an HTTPRoute for publicUrl. Name the Gateway's pods in allowFrom.
                    properties:
                      parentRefs:
                        description: The Gateways that serve the route.
                        items:
                          description: A Gateway of the Gateway API.
                          properties:
                            name:
                              description: The Gateway's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              type: string
                            namespace:
                              maxLength: 63
                              pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: use lower-case letters, digits and '-', and start and end with no '-'
                                rule: self.matches('^[a-z0-9]([a-z0-9-]*[a-z0-9])?$')
                              description: Its namespace. This one if left out.
                            sectionName:
                              maxLength: 317
                              type: string
                              description: One of its listeners.
                          required:
                          - name
                          type: object
                        maxItems: 8
                        minItems: 1
                        type: array
                    required:
                    - parentRefs
                    type: object
                  toolTimeoutSeconds:
                    description: 'How long one tool call may take. Default: 120.'
                    maximum: 3600
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: 'ingress and httpRoute take their host from publicUrl: set it'
                  rule: has(self.publicUrl) || !(has(self.ingress) || has(self.httpRoute))
              universe:
                description: What the world holds after start and after every reset. Naming another one loads it, as a new
                  episode.
                properties:
                  configMapRef:
                    description: A ConfigMap whose key <child>.json holds that child's data. It is read again at each reset.
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  snapshotRef:
                    description: An EnvSnapshot.
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: set one of configMapRef, snapshotRef
                  rule: '[has(self.configMapRef), has(self.snapshotRef)].exists_one(x, x)'
              state:
                description: 'Closed frees the pods and keeps the record. Running opens the env again, as a new episode. Default:
                  "Running".'
                enum:
                - Running
                - Closed
                type: string
              resetToken:
                maxLength: 317
                type: string
                description: Each new, non-empty value asks for one reset, and status.lastHandledResetToken echoes it. Keep
                  it out of Git.
              accessEpoch:
                description: Raise it to hand the env on. Every token changes at once, and connections and links under the
                  earlier ones end. The next reset deletes the recordings.
                maximum: 2147483647
                minimum: 0
                type: integer
              progressDeadlineSeconds:
                description: 'How long a start or a reset may take before status calls it Stalled. It goes on trying all the
                  same. Default: 600.'
                maximum: 86400
                minimum: 1
                type: integer
              ttlSecondsAfterCreation:
                maximum: 2147483647
                minimum: 1
                type: integer
                description: Close the env this long after it was made, or last opened again. A later edit of the spec opens
                  it again.
              ttlSecondsAfterIdle:
                maximum: 2147483647
                minimum: 1
                type: integer
                description: Close the env once nobody has used its gateway for this long. A later edit of the spec opens
                  it again.
              resources:
                description: CPU, memory and disk of the main container.
                properties:
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      maxLength: 32
                      pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    description: 'What the scheduler sets aside, such as cpu: 250m.'
                    maxProperties: 16
                    type: object
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      maxLength: 32
                      pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    description: 'What may not be exceeded: cpu, memory, ephemeral-storage.'
                    maxProperties: 16
                    type: object
                type: object
              runtimeClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                type: string
                description: A RuntimeClass, such as gVisor or Kata, for stronger isolation.
              nodeSelector:
                additionalProperties:
                  maxLength: 317
                  type: string
                description: Labels that the pod's node must have.
                maxProperties: 64
                type: object
              tolerations:
                description: Taints that the pod tolerates.
                items:
                  description: A taint that the pod tolerates.
                  properties:
                    key:
                      maxLength: 317
                      type: string
                      description: The taint's key. Leave it out, with operator Exists, for every taint.
                    operator:
                      enum:
                      - Equal
                      - Exists
                      type: string
                      description: How the value is compared. Equal if left out.
                    value:
                      maxLength: 317
                      type: string
                      description: The taint's value.
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                      description: The taint's effect. Leave it out for every effect.
                    tolerationSeconds:
                      type: integer
                      description: How long the pod stays on a node with a NoExecute taint.
                  type: object
                maxItems: 32
                type: array
              priorityClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                type: string
                description: The pod's PriorityClass.
              startUrls:
                description: The tabs with which each episode begins. The first one is active.
                items:
                  maxLength: 4096
                  pattern: ^(?i)https?://([^/@\s?#:\[\]\\]+|\[[0-9a-f:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?([/?#].*)?$
                  type: string
                  x-kubernetes-validations:
                  - message: write a full address, such as https://shop.test/
                    rule: self.matches('^(?i)https?://')
                maxItems: 16
                type: array
              siteRouting:
                type: boolean
                description: Whether the env's sites answer under their own names. True in a MultiEnv, if left out.
              network:
                description: What the browser may reach.
                properties:
                  mode:
                    description: 'AllowAll lets it reach every public host. Allowlist holds it to its own world and allowHosts.
                      Default: "AllowAll".'
                    enum:
                    - AllowAll
                    - Allowlist
                    type: string
                  allowHosts:
                    description: 'Hosts that an Allowlist lets through: example.com, *.example.com or example.com:8443.'
                    items:
                      maxLength: 261
                      pattern: ^([*][.])?[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?([.][A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?)*[.]?(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'not a host rule: write a host such as example.com, *.example.com or example.com:8443, with
                          no scheme or path, and international names in punycode'
                        rule: self.matches(r'^(\*\.)?\w[\w-]*(\.\w[\w-]*)*\.?(:[1-9]\d*)?$')
                    maxItems: 256
                    type: array
                  denyHosts:
                    description: Hosts that are refused in either mode.
                    items:
                      maxLength: 261
                      pattern: ^([*][.])?[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?([.][A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?)*[.]?(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'not a host rule: write a host such as example.com, *.example.com or example.com:8443, with
                          no scheme or path, and international names in punycode'
                        rule: self.matches(r'^(\*\.)?\w[\w-]*(\.\w[\w-]*)*\.?(:[1-9]\d*)?$')
                    maxItems: 256
                    type: array
                  allowCidrs:
                    description: Private ranges to which an allowed host may resolve. They must lie within the operator's
                      network.allowCidrs.
                    items:
                      format: cidr
                      maxLength: 49
                      type: string
                    maxItems: 32
                    type: array
                type: object
              viewport:
                description: The size of the page.
                properties:
                  width:
                    description: 'Width in CSS pixels. Default: 1280.'
                    maximum: 3840
                    minimum: 200
                    type: integer
                  height:
                    description: 'Height in CSS pixels. Default: 800.'
                    maximum: 2160
                    minimum: 200
                    type: integer
                type: object
              limits:
                description: Bounds on actions and tabs.
                properties:
                  actionTimeoutSeconds:
                    description: 'How long a click, a snapshot or another action may take. Default: 10.'
                    maximum: 300
                    minimum: 1
                    type: integer
                  navigationTimeoutSeconds:
                    description: 'How long a page may take to load. Default: 30.'
                    maximum: 300
                    minimum: 1
                    type: integer
                  maxTabs:
                    description: 'How many tabs may be open. A page''s further popups are closed. Default: 32.'
                    maximum: 256
                    minimum: 1
                    type: integer
                  maxFilesMegabytes:
                    description: 'How much uploads, downloads and PDFs may take up together, in MiB, for each thread. Default:
                      256.'
                    maximum: 16384
                    minimum: 1
                    type: integer
                type: object
              browserAccess:
                description: 'The most that any caller may do. ReadOnly can look and navigate, None nothing. A role''s own
                  may narrow it. Default: "Interactive".'
                enum:
                - Interactive
                - ReadOnly
                - None
                type: string
              disabledCapabilities:
                description: Families of tools that no caller gets.
                items:
                  enum:
                  - Look
                  - Navigate
                  - Logs
                  - Run
                  - Input
                  - Tabs
                  - Dialogs
                  - Files
                  - Evaluate
                  - Cdp
                  - Recording
                  - Vault
                  - Identities
                  - Handoff
                  type: string
                maxItems: 14
                type: array
              scope:
                description: 'Shared gives all callers the same tabs and cookies. PerThread gives each conversation a context
                  of its own. Default: "Shared".'
                enum:
                - Shared
                - PerThread
                type: string
              threads:
                description: Bounds on the contexts of PerThread.
                properties:
                  maxOpen:
                    description: 'How many threads may be open at once. A further one is refused. Default: 8.'
                    maximum: 128
                    minimum: 1
                    type: integer
                  idleSeconds:
                    description: 'How long a thread stays open after its last call. Default: 1800.'
                    maximum: 604800
                    minimum: 1
                    type: integer
                type: object
              vault:
                description: Credentials that the agent can use and cannot read. With a vault there is no evaluate and no
                  CDP.
                properties:
                  secretRefs:
                    description: One Secret for each credential. It names its HTTPS origins in the annotation multienv.dev/origins.
                    items:
                      description: An object in the same namespace.
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              identities:
                description: Let the agent save and select signed-in states of this browser.
                properties:
                  select:
                    description: 'Browser-only EnvSnapshots that it may select: shopper, team-*, or one version as in shopper.v2.'
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9*][a-z0-9.*-]*$
                      type: string
                    maxItems: 64
                    type: array
                  save:
                    description: 'Names that it may save under, and select: shopper or agent-*. Saving a name again adds a
                      version.'
                    items:
                      maxLength: 55
                      pattern: ^[a-z0-9*][a-z0-9*-]*$
                      type: string
                    maxItems: 64
                    type: array
                  maxSaved:
                    description: 'Saving is refused once agents have made this many EnvSnapshots under those names, from whichever
                      env. Default: 32.'
                    maximum: 1000
                    minimum: 1
                    type: integer
                  maxDrafts:
                    description: 'How many unnamed drafts a context may have at once. Default: 8.'
                    maximum: 64
                    minimum: 0
                    type: integer
                  draftTtlSeconds:
                    description: 'How long a draft lasts, if no reset comes first. Default: 3600.'
                    maximum: 604800
                    minimum: 1
                    type: integer
                type: object
              liveView:
                description: How long links to the live view last.
                properties:
                  handoffSeconds:
                    description: 'How long a link from the tool human_handoff lasts. Its end also cuts a view that is open.
                      Default: 600.'
                    maximum: 86400
                    minimum: 1
                    type: integer
                  linkSeconds:
                    description: 'How long a link that the harness asks for lasts, unless it names a time. Default: 3600.'
                    maximum: 604800
                    minimum: 1
                    type: integer
                  silenceSeconds:
                    description: 'A view that sends nothing for this long is cut, and the agent gets its browser back. Default:
                      15.'
                    maximum: 300
                    minimum: 2
                    type: integer
                  maxViewers:
                    description: 'How many views of this computer may be open on the harness''s links, and as many again on
                      handoff links. Default: 4.'
                    maximum: 16
                    minimum: 1
                    type: integer
                type: object
              recordings:
                description: Record video of each episode. Off if left out.
                properties:
                  mode:
                    description: 'Episode records all of it, and the agent cannot stop that. OnRequest records when the agent
                      asks. Default: "Episode".'
                    enum:
                    - Episode
                    - OnRequest
                    type: string
                  framesPerSecond:
                    description: 'The most pictures that a second of video holds. Default: 5.'
                    maximum: 15
                    minimum: 1
                    type: integer
                  maxAgeSeconds:
                    description: 'How long a recording is kept after its end. Default: 86400.'
                    maximum: 2592000
                    minimum: 1
                    type: integer
                  maxCount:
                    description: 'How many recordings are kept. Default: 50.'
                    maximum: 1000
                    minimum: 1
                    type: integer
                  maxMegabytes:
                    description: 'How much all recordings may take of the pod''s ephemeral storage, in MiB. Default: 256.'
                    maximum: 65536
                    minimum: 1
                    type: integer
                type: object
              remote:
                description: Attach to a hosted browser instead of launching Chromium.
                properties:
                  secretRef:
                    description: 'Holds its CDP address: ws, wss, http or https, with any API key in it.'
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                      key:
                        description: 'The key in its data. Default: "url".'
                        maxLength: 317
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              locale:
                description: 'The browser''s language, such as de-DE. Default: "en-US".'
                maxLength: 35
                pattern: ^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$
                type: string
              timeZone:
                description: 'The browser''s time zone, such as Europe/Berlin. Default: "UTC".'
                maxLength: 64
                pattern: ^[A-Za-z][A-Za-z0-9_+/-]*$
                type: string
              build:
                description: 'HeadlessShell is smaller and quicker. Full is the whole of Chromium, run headless. Default:
                  "HeadlessShell".'
                enum:
                - HeadlessShell
                - Full
                type: string
              spareBrowser:
                type: boolean
                description: Keep a second Chromium launched, for a quicker reset at the cost of its memory. If left out,
                  there is one unless the browser is hosted or its memory limit is below 2Gi.
              sandbox:
                description: Run Chromium's own sandbox. It needs user namespaces, which most runtimes' default seccomp profile
                  denies.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: 'a hosted browser cannot reach the env''s own sites: set siteRouting to false, or remove remote'
              rule: '!has(self.remote) || !(has(self.siteRouting) && self.siteRouting)'
            - message: 'a hosted browser''s pages do not pass the gateway: remove Allowlist and denyHosts, or remove remote'
              rule: '!has(self.remote) || !(has(self.network) && has(self.network.mode) && self.network.mode == ''Allowlist''
                || has(self.network) && has(self.network.denyHosts) && size(self.network.denyHosts) > 0)'
            - message: 'a hosted browser is not ours to launch: remove build and sandbox, or remove remote'
              rule: '!has(self.remote) || !(has(self.build) && self.build == ''Full'' || has(self.sandbox) && self.sandbox)'
          status:
            description: What the operator last saw.
            properties:
              observedGeneration:
                description: 'The generation of the spec that this status is about. Trust the rest only if it is the current
                  one. Default: -1.'
                type: integer
              conditions:
                description: Ready, with Reconciling or Stalled while it is false, as kstatus defines them.
                items:
                  description: One aspect of the object's state.
                  properties:
                    type:
                      description: Ready, Reconciling, Stalled, NetworkEnforced or VaultReady.
                      maxLength: 317
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word that programs can match.
                      maxLength: 317
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 2048
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that this is about.
                    lastTransitionTime:
                      description: When its status last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              phase:
                enum:
                - Pending
                - Provisioning
                - Loading
                - Ready
                - Resetting
                - Snapshotting
                - Degraded
                - Closed
                - Failed
                type: string
                description: The state in one word.
              gateway:
                description: Where the gateway is.
                properties:
                  url:
                    description: Its address inside the cluster.
                    maxLength: 2048
                    type: string
                  service:
                    description: The name of its Service.
                    maxLength: 317
                    type: string
                  clusterIP:
                    maxLength: 317
                    type: string
                    description: The Service's address, which it keeps if it has to be made again.
                  exposedBy:
                    items:
                      enum:
                      - Ingress
                      - HTTPRoute
                      type: string
                    maxItems: 2
                    type: array
                    description: The kinds of object, named like the Service, that serve publicUrl.
                  publicUrl:
                    maxLength: 4096
                    type: string
                    description: Its address outside the cluster, if it has one.
                required:
                - url
                - service
                type: object
              accessSecretName:
                maxLength: 317
                type: string
                description: 'The Secret with the gateway''s tokens: control, agent and role.<name>.'
              browser:
                description: The website browser, if there is one.
                properties:
                  name:
                    description: Its name in the operator's catalog.
                    maxLength: 317
                    type: string
                  placement:
                    description: Whether it runs as a computer or among the MCP servers.
                    enum:
                    - Computer
                    - MCPServer
                    type: string
                  selectedBy:
                    description: 'What chose it: spec.browserEnvs, the env''s annotation, its namespace''s, or the operator''s
                      default.'
                    enum:
                    - Spec
                    - Annotation
                    - Namespace
                    - Default
                    type: string
                required:
                - name
                - placement
                - selectedBy
                type: object
              network:
                description: The network rules in force for the browser; in a MultiEnv, for its website browser.
                properties:
                  mode:
                    description: Whether the browser is held to effectiveHosts.
                    enum:
                    - AllowAll
                    - Allowlist
                    type: string
                  effectiveHosts:
                    description: An Allowlist, widened to the gateway's host and the live sites. Empty for AllowAll.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 4096
                    type: array
                required:
                - mode
                type: object
              children:
                description: Each part of the world, and why it is not ready.
                items:
                  description: One part of the world.
                  properties:
                    name:
                      description: The child's name.
                      maxLength: 317
                      type: string
                    type:
                      description: What it is.
                      enum:
                      - Website
                      - MCPServer
                      - Computer
                      - Gateway
                      type: string
                    ready:
                      description: Whether it serves.
                      type: boolean
                    reason:
                      description: 'Why not, such as ImagePullFailed, Crashed, Unschedulable, QuotaExceeded or PodSecurity.
                        Default: "Pending".'
                      maxLength: 317
                      type: string
                    message:
                      maxLength: 2048
                      type: string
                      description: The details of the reason.
                    pod:
                      maxLength: 317
                      type: string
                      description: The name of its pod.
                    instance:
                      maxLength: 317
                      type: string
                      description: The pod and container run that the episode began with. Another one has lost the episode's
                        state.
                    images:
                      additionalProperties:
                        maxLength: 2048
                        type: string
                      maxProperties: 32
                      type: object
                      description: 'By container: the image that the episode began with, as the node identifies it.'
                    replacements:
                      type: integer
                      description: How often its pod has been replaced.
                    revision:
                      maxLength: 317
                      type: string
                      description: A digest of the part of its spec that takes a new pod to change.
                    resetBy:
                      enum:
                      - DataPlane
                      - Hook
                      - NewPod
                      - Never
                      type: string
                      description: 'How a reset gets it back to its first state: through its data plane or its hook, by a
                        new pod, or not at all.'
                    loadable:
                      type: boolean
                      description: Whether its data plane takes a universe.
                    baseline:
                      maxLength: 317
                      type: string
                      description: A digest of its data at first start. A reset in place must arrive at the same.
                    statePaths:
                      items:
                        maxLength: 1024
                        pattern: ^/
                        type: string
                      maxItems: 8
                      type: array
                      description: The folders that a snapshot takes from its pod.
                    filesFrom:
                      maxLength: 317
                      type: string
                      description: The digest of the universe that fills those folders. Unset if they start as the image has
                        them.
                  required:
                  - name
                  - type
                  type: object
                maxItems: 128
                type: array
              lastHandledResetToken:
                maxLength: 317
                type: string
                description: The resetToken whose reset has ended. Ready says whether it succeeded.
              transition:
                description: The transition that is running.
                properties:
                  type:
                    description: Start for new pods, Reset for a resetToken, Load for a universe, Update for an edit that
                      needs a new pod.
                    enum:
                    - Start
                    - Reset
                    - Load
                    - Update
                    - Snapshot
                    type: string
                  episode:
                    description: The number of the episode that it opens, or of which it takes a snapshot.
                    type: integer
                  generation:
                    description: The generation of the spec that it worked from.
                    type: integer
                  resetToken:
                    maxLength: 317
                    type: string
                    description: The resetToken that it answers.
                  universe:
                    description: The universe that it loads.
                    properties:
                      source:
                        description: ConfigMap/<name> or EnvSnapshot/<name>.
                        maxLength: 317
                        type: string
                      digest:
                        description: The SHA-256 of its content.
                        maxLength: 317
                        type: string
                    required:
                    - source
                    - digest
                    type: object
                  snapshot:
                    maxLength: 317
                    type: string
                    description: The EnvSnapshot that it takes.
                  snapshotUID:
                    maxLength: 317
                    type: string
                    description: That EnvSnapshot's UID.
                  startedAt:
                    description: When it began.
                    format: date-time
                    maxLength: 40
                    type: string
                  editedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When it last took up an edit of the spec, from which progressDeadlineSeconds then counts.
                  finishedAt:
                    format: date-time
                    maxLength: 40
                    type: string
                    description: When it ended.
                  result:
                    enum:
                    - Succeeded
                    - Failed
                    type: string
                    description: How it ended.
                  message:
                    maxLength: 2048
                    type: string
                    description: Why it failed.
                  children:
                    description: Each child's result and time.
                    items:
                      description: How one child came through a transition.
                      properties:
                        name:
                          description: The child's name.
                          maxLength: 317
                          type: string
                        result:
                          description: Whether it did.
                          enum:
                          - Succeeded
                          - Failed
                          type: string
                        milliseconds:
                          description: How long it took.
                          type: integer
                        message:
                          maxLength: 2048
                          type: string
                          description: What was done, or what went wrong.
                      required:
                      - name
                      - result
                      type: object
                    maxItems: 128
                    type: array
                required:
                - type
                - episode
                - generation
                - startedAt
                type: object
              history:
                description: The latest transitions that ended, newest first.
                items:
                  description: A step from one episode to the next, or a snapshot within one.
                  properties:
                    type:
                      description: Start for new pods, Reset for a resetToken, Load for a universe, Update for an edit that
                        needs a new pod.
                      enum:
                      - Start
                      - Reset
                      - Load
                      - Update
                      - Snapshot
                      type: string
                    episode:
                      description: The number of the episode that it opens, or of which it takes a snapshot.
                      type: integer
                    generation:
                      description: The generation of the spec that it worked from.
                      type: integer
                    resetToken:
                      maxLength: 317
                      type: string
                      description: The resetToken that it answers.
                    universe:
                      description: The universe that it loads.
                      properties:
                        source:
                          description: ConfigMap/<name> or EnvSnapshot/<name>.
                          maxLength: 317
                          type: string
                        digest:
                          description: The SHA-256 of its content.
                          maxLength: 317
                          type: string
                      required:
                      - source
                      - digest
                      type: object
                    snapshot:
                      maxLength: 317
                      type: string
                      description: The EnvSnapshot that it takes.
                    snapshotUID:
                      maxLength: 317
                      type: string
                      description: That EnvSnapshot's UID.
                    startedAt:
                      description: When it began.
                      format: date-time
                      maxLength: 40
                      type: string
                    editedAt:
                      format: date-time
                      maxLength: 40
                      type: string
                      description: When it last took up an edit of the spec, from which progressDeadlineSeconds then counts.
                    finishedAt:
                      format: date-time
                      maxLength: 40
                      type: string
                      description: When it ended.
                    result:
                      enum:
                      - Succeeded
                      - Failed
                      type: string
                      description: How it ended.
                    message:
                      maxLength: 2048
                      type: string
                      description: Why it failed.
                    children:
                      description: Each child's result and time.
                      items:
                        description: How one child came through a transition.
                        properties:
                          name:
                            description: The child's name.
                            maxLength: 317
                            type: string
                          result:
                            description: Whether it did.
                            enum:
                            - Succeeded
                            - Failed
                            type: string
                          milliseconds:
                            description: How long it took.
                            type: integer
                          message:
                            maxLength: 2048
                            type: string
                            description: What was done, or what went wrong.
                        required:
                        - name
                        - result
                        type: object
                      maxItems: 128
                      type: array
                  required:
                  - type
                  - episode
                  - generation
                  - startedAt
                  type: object
                maxItems: 5
                type: array
              episode:
                description: The latest episode.
                properties:
                  number:
                    description: Counts from 1.
                    type: integer
                  startedAt:
                    description: When the world became ready.
                    format: date-time
                    maxLength: 40
                    type: string
                  universe:
                    description: What it began with.
                    properties:
                      source:
                        description: ConfigMap/<name> or EnvSnapshot/<name>.
                        maxLength: 317
                        type: string
                      digest:
                        description: The SHA-256 of its content.
                        maxLength: 317
                        type: string
                    required:
                    - source
                    - digest
                    type: object
                  faults:
                    description: What broke. They stand until the next reset.
                    items:
                      description: A break in the world. Do not score an episode that has one as the agent's failure.
                      properties:
                        child:
                          description: The child that broke.
                          maxLength: 317
                          type: string
                        reason:
                          description: How, such as Crashed, OOMKilled, Evicted or PodLost.
                          maxLength: 317
                          type: string
                        message:
                          description: The details.
                          maxLength: 2048
                          type: string
                        time:
                          description: When it was noticed.
                          format: date-time
                          maxLength: 40
                          type: string
                      required:
                      - child
                      - reason
                      - message
                      - time
                      type: object
                    maxItems: 128
                    type: array
                required:
                - number
                - startedAt
                type: object
              openedAt:
                format: date-time
                maxLength: 40
                type: string
                description: When the env was last opened again, from which ttlSecondsAfterCreation then counts.
              expiry:
                description: Set while the env is closed because a time to live ran out.
                properties:
                  reason:
                    description: Which one ran out.
                    enum:
                    - TtlAfterCreation
                    - TtlAfterIdle
                    type: string
                  generation:
                    description: The generation of the spec at that time. A later one opens the env again.
                    type: integer
                required:
                - reason
                - generation
                type: object
              sandbox:
                type: boolean
                description: Whether Chromium runs with its own sandbox.
            type: object
            default:
              observedGeneration: -1
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: 'the name is used as a label: keep it to 63 characters'
