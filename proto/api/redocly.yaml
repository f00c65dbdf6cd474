# How .ci/lint checks openapi.yaml: by the recommended rules, each as an error.
extends: [recommended-strict]
telemetry: "off"
rules:
  # Every failure has one shape, which each operation gives as its `default`.
  operation-4xx-response: "off"
