# First put the configuration, and the secret files that it names, into one Secret:
#   kubectl create secret generic sparkledger --from-file=sparkledger.toml --from-file=password
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sparkledger
spec:
  # SQLite needs block storage, not NFS, and all of its users on one node. With
  # this mode one job waits for the other instead of starting elsewhere.
  accessModes: [ReadWriteOncePod]
  resources:
    requests: {storage: 50Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sparkledger-crawl
spec:
  schedule: "7 * * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # the next hour's crawl is the retry
      activeDeadlineSeconds: 21600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
          containers:
            - name: crawl
              image: registry.example.com/sparkledger
              command: [crawl, --config, /etc/sparkledger/sparkledger.toml, --log-format, json]
              workingDir: /data
              securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
              resources:
                requests: {cpu: 500m, memory: 512Mi}
                limits: {memory: 2Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: config, mountPath: /etc/sparkledger, readOnly: true}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: sparkledger}}
            - {name: config, secret: {secretName: sparkledger}}
            - {name: tmp, emptyDir: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sparkledger-report
spec:
  schedule: "37 6 * * 1"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2  # a rerun mails no second copy
      activeDeadlineSeconds: 21600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
          containers:
            - name: report
              image: registry.example.com/sparkledger
              command: [report, --config, /etc/sparkledger/sparkledger.toml, --send]
              workingDir: /data
              securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
              resources:
                requests: {cpu: 500m, memory: 512Mi}
                limits: {memory: 2Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: config, mountPath: /etc/sparkledger, readOnly: true}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: sparkledger}}
            - {name: config, secret: {secretName: sparkledger}}
            - {name: tmp, emptyDir: {}}
