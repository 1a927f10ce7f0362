apiVersion: v1
kind: Service
metadata:
  {{- include "joinwatch.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "joinwatch.selector" . | nindent 4 }}
  ports:
    - {name: web, port: {{ .Values.service.port }}, targetPort: web}
