rules:
  - name: compute
    nodes: ["compute-*"]
    labels: {node-role.kubernetes.io/compute: ""}
  - name: metal-rack
    nodes: ["metal-*"]
    networks: [192.0.2.32/28]
