apiVersion: v2
name: joinwatch
description: See why a Kubernetes node is not joining, and approve its certificates after an audit.
type: application
version: 0.2.0
appVersion: "0.2.0"
