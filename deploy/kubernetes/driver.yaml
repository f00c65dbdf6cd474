# Each driver keeps its workspaces in a volume of its own. A rootless sandbox needs the default
# seccomp and AppArmor profiles and the masks over /proc lifted, and that last a user namespace.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: outboard-driver
spec:
  replicas: 1
  serviceName: outboard-driver
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: driver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: driver}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # for an init, which reaps orphans
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # or every start would change the workspaces' modes
        seccompProfile: {type: Unconfined}
      containers:
        - name: driver
          image: outboard-driver
          command: [outboard-driver]
          envFrom:
            - configMapRef: {name: outboard}
            - secretRef: {name: outboard-driver, optional: true}
          env:
            - name: REDIS_URL
              valueFrom: {secretKeyRef: {name: outboard, key: REDIS_URL}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: outboard, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: AWS_SECRET_ACCESS_KEY}}
            - name: OUTBOARD_TUNNEL_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: OUTBOARD_TUNNEL_KEY}}
            - name: OUTBOARD_DRIVER_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: OUTBOARD_DRIVER_KEY}}
          ports:
            - {name: http, containerPort: 7421}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: outboard-driver
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: driver}
  ports:
    - {name: http, port: 7421}
