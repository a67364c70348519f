# Volumes for the chart's NATS on a one-node cluster with no provisioner. Apply this before installing.
# A hostPath ignores fsGroup, so a Job gives the folders to NATS's user. NATS's pods wait until they exist.
apiVersion: batch/v1
kind: Job
metadata: {name: baton-volumes, namespace: kube-system}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: prepare
          image: localhost/busybox:local
          imagePullPolicy: Never
          workingDir: /volumes
          command: [sh, -c, "mkdir -p 0 1 2 && chown 65532:65532 0 1 2"]
          volumeMounts: [{name: volumes, mountPath: /volumes}]
      volumes:
        - name: volumes
          hostPath: {path: /var/lib/baton-volumes, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: baton-nats-0}
spec:
  capacity: {storage: 32Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/lib/baton-volumes/0, type: Directory}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: baton-nats-1}
spec:
  capacity: {storage: 32Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/lib/baton-volumes/1, type: Directory}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: baton-nats-2}
spec:
  capacity: {storage: 32Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/lib/baton-volumes/2, type: Directory}
