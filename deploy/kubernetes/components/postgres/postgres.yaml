apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ecr-postgres
spec:
  serviceName: ecr-postgres
  selector:
    matchLabels: {app: ecr-postgres}
  template:
    metadata:
      labels: {app: ecr-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:17-bookworm
          env:
            - {name: POSTGRES_USER, value: ecr}
            - {name: PGDATA, value: /var/lib/postgresql/data/17} # the volume's root holds lost+found
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: ecr-passwords, key: POSTGRES_PASSWORD}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=ecr]
            periodSeconds: 3
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: scratch, mountPath: /var/run/postgresql, subPath: run}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ecr-postgres
spec:
  selector: {app: ecr-postgres}
  ports:
    - {name: postgres, port: 5432}
