# Its folder holds only mirrors, which are fetched again.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: outboard-github
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: github}
  template:
    metadata:
      labels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: github}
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
        - name: github
          image: outboard-service
          command: [outboard-github]
          envFrom:
            - configMapRef: {name: outboard}
            - secretRef: {name: outboard-github, optional: true}
          env:
            - name: REDIS_URL
              valueFrom: {secretKeyRef: {name: outboard, key: REDIS_URL}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: outboard, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: AWS_SECRET_ACCESS_KEY}}
            - name: OUTBOARD_GITHUB_KEY
              valueFrom: {secretKeyRef: {name: outboard, key: OUTBOARD_GITHUB_KEY}}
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
            requests: {cpu: 100m, memory: 256Mi}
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
