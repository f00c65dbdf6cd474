# Drivers dial each gateway's own pod, on the port `tunnel`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: outboard-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # for an init, which reaps orphans
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: outboard-service
          command: [outboard-gateway]
          envFrom:
            - configMapRef: {name: outboard}
            - secretRef: {name: outboard-gateway, optional: true}
          env:
            - name: REDIS_URL
              valueFrom: {secretKeyRef: {name: outboard, key: REDIS_URL}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: outboard, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: AWS_SECRET_ACCESS_KEY}}
            - name: POSTGRES_URL
              valueFrom: {secretKeyRef: {name: outboard, key: POSTGRES_URL}}
            - name: ENCRYPTION_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: ENCRYPTION_KEY}}
            - name: OUTBOARD_TUNNEL_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: OUTBOARD_TUNNEL_KEY}}
          ports:
            - {name: http, containerPort: 7420}
            - {name: tunnel, containerPort: 7422}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: outboard
spec:
  selector: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
