{{- define "joinwatch.rules.cluster" }}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [list, watch]}
- {apiGroups: [machine.openshift.io, cluster.x-k8s.io, cluster.k8s.io], resources: [machines], verbs: [list, watch]}
- {apiGroups: [metal3.io], resources: [baremetalhosts, hardwaredata], verbs: [list, watch]}
- {apiGroups: [network.openshift.io], resources: [hostsubnets], verbs: [list, watch]}
- {apiGroups: [k8s.ovn.org], resources: [egressips], verbs: [list, watch]}
- {apiGroups: [cloud.network.openshift.io], resources: [cloudprivateipconfigs], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
{{- if .Values.readPods }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
{{- end }}
{{- if .Values.listApprovers }}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list]}
{{- end }}
{{- if include "joinwatch.gate.mode" . }}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [joinwatch-gate], verbs: [get]}
{{- end }}
{{- if eq .Values.auth.mode "kubernetes" }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
{{- if not .Values.readOnly }}
- {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
  verbs: [approve]
{{- if .Values.deleteSuperseded }}
- {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [delete]}
{{- end }}
{{- $labels := false }}
{{- range (.Values.policy | default dict).rules }}
  {{- if .labels }}{{ $labels = true }}{{ end }}
{{- end }}
{{- if $labels }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- end }}
{{- end -}}

{{- define "joinwatch.rules.default" }}
- {apiGroups: [""], resources: [services], resourceNames: [kubernetes], verbs: [list, watch]}
{{- if not .Values.readOnly }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- end -}}

{{- define "joinwatch.rules.kube-system" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kube-controller-manager], verbs: [list, watch]}
{{- if include "joinwatch.probe.readsCa" . }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [kube-root-ca.crt], verbs: [get]}
{{- end }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- end -}}

{{- define "joinwatch.rules.openshift-kube-controller-manager" }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- end -}}

{{- define "joinwatch.rules.viewer" }}
- {apiGroups: [""], resources: [nodes], verbs: [list]}
- {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [list]}
{{- end -}}
