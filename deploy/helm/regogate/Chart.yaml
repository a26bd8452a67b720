apiVersion: v2
name: regogate
description: A gateway that judges an AI agent's tool calls with Open Policy Agent before they run
version: 0.1.0
kubeVersion: ">=1.29.0-0"  # For sidecar containers.
