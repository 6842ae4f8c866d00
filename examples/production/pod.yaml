# The listener as a sidecar, for Kubernetes 1.29 or later. Both containers use one image, in which memtrack is installed.
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  # The listener must see the program's processes, and be the same user.
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
  volumes:
    - name: memtrack
      emptyDir: {}
  initContainers:
    - name: memtrack
      image: app
      restartPolicy: Always
      command: [collect, listen, --socket, /run/memtrack/collect.sock, --sample, 512K, --http, "0.0.0.0:6060"]
      ports:
        - name: memtrack
          containerPort: 6060
      # This holds the program back until the listener is ready.
      startupProbe:
        httpGet:
          path: /metrics
          port: 6060
        periodSeconds: 1
        failureThreshold: 30
      volumeMounts:
        - name: memtrack
          mountPath: /run/memtrack
  containers:
    - name: app
      image: app
      env:
        - name: LD_PRELOAD
          value: /usr/local/lib/libmemtrack.so
        - name: MEMTRACK_SOCKET
          value: /run/memtrack/collect.sock
      volumeMounts:
        - name: memtrack
          mountPath: /run/memtrack
