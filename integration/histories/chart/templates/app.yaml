{{- define "metadata" }}
  name: {{ .Release.Name }}
  labels:
    member: {{ .Release.Name }}
    edition: {{ .Values.edition | quote }}
{{- end }}
{{- $drawn := print (include "origin" .) (randAlphaNum 16) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "metadata" . }}
data:
  url: postgres://app:{{ .Values.password }}@database
---
apiVersion: v1
kind: Secret
metadata: {{- include "metadata" . }}
data:
  password: {{ .Values.password | b64enc }}
  drawn: {{ $drawn | b64enc }}
  note: {{ tpl (.Files.Get "note.txt") . | b64enc }}
{{- if .Values.persistence }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "metadata" . }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: histories
  resources:
    requests:
      storage: 1Gi
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        migrates: {{ .Release.Name }}
        edition: {{ .Values.edition | quote }}
        drawn: {{ $drawn | b64enc | quote }}
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ .Values.migrationImage }}
          env:
            - name: PASSWORD
              value: {{ .Values.password | quote }}
