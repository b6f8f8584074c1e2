images:
  - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/image}
  - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/image}
  - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/sidecars/image}
  - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/sidecars/image}
  - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/image}
  - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/image}
  - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/sidecars/image}
  - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/sidecars/image}
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {group: multienv.dev, kind: MultiEnv, path: spec/universe/configMapRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/universe/configMapRef/name}
      - {group: multienv.dev, kind: EnvClaim, path: spec/universe/configMapRef/name}
      - {group: multienv.dev, kind: BrowserComputer, path: spec/universe/configMapRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/sidecars/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/sidecars/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/volumes/configMap/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/volumes/configMap/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/sidecars/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/sidecars/env/valueFrom/configMapKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/volumes/configMap/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/volumes/configMap/name}
  - kind: Secret
    fieldSpecs:
      - {group: multienv.dev, kind: MultiEnv, path: spec/gateway/ingress/tlsSecretName}
      - {group: multienv.dev, kind: BrowserComputer, path: spec/gateway/ingress/tlsSecretName}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/sidecars/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/sidecars/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/volumes/secret/secretName}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/volumes/secret/secretName}
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/imagePullSecrets/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/imagePullSecrets/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/sidecars/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/sidecars/env/valueFrom/secretKeyRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/volumes/secret/secretName}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/volumes/secret/secretName}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/imagePullSecrets/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/imagePullSecrets/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/tokenSecretRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/tokenSecretRef/name}
      # A path cannot stand for every key of childEnvs: copy these for a computer of another name.
      - {group: multienv.dev, kind: BrowserComputer, path: spec/vault/secretRefs/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/childEnvs/chromium/envParams/vault/secretRefs/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/childEnvs/chromium/envParams/vault/secretRefs/name}
      - {group: multienv.dev, kind: BrowserComputer, path: spec/remote/secretRef/name}
      - {group: multienv.dev, kind: MultiEnv, path: spec/childEnvs/chromium/envParams/remote/secretRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/childEnvs/chromium/envParams/remote/secretRef/name}
  - kind: PersistentVolumeClaim
    fieldSpecs:
      - {group: multienv.dev, kind: MultiEnv, path: spec/websiteEnvs/volumes/persistentVolumeClaim/claimName}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/websiteEnvs/volumes/persistentVolumeClaim/claimName}
      - {group: multienv.dev, kind: MultiEnv, path: spec/mcpServerEnvs/volumes/persistentVolumeClaim/claimName}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/mcpServerEnvs/volumes/persistentVolumeClaim/claimName}
  - kind: EnvSnapshot
    fieldSpecs:
      - {group: multienv.dev, kind: MultiEnv, path: spec/universe/snapshotRef/name}
      - {group: multienv.dev, kind: EnvPool, path: spec/template/spec/universe/snapshotRef/name}
      - {group: multienv.dev, kind: EnvClaim, path: spec/universe/snapshotRef/name}
      - {group: multienv.dev, kind: BrowserComputer, path: spec/universe/snapshotRef/name}
  - kind: MultiEnv
    fieldSpecs:
      - {group: multienv.dev, kind: EnvSnapshot, path: spec/envRef/name}
  - kind: BrowserComputer
    fieldSpecs:
      - {group: multienv.dev, kind: EnvSnapshot, path: spec/envRef/name}
  - kind: EnvPool
    fieldSpecs:
      - {group: multienv.dev, kind: EnvClaim, path: spec/poolRef/name}
