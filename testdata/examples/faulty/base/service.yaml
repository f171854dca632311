apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: Loadbalancer
  selector:
    app: web
  ports:
    - port: 80
      targetPort: http
