---
apiVersion: v1
kind: Pod
metadata:
  name: nginx-proxy
  namespace: kube-system
  annotations:
    nginx-cfg-checksum: "$checksum"
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  containers:
    - name: nginx-proxy
      image: $image
      volumeMounts:
        - {name: etc-nginx, mountPath: /etc/nginx, readOnly: true}
  volumes:
    - name: etc-nginx
      hostPath:
        path: /etc/nginx
