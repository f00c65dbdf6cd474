# Checked against Kubernetes's schemas, but never run on a cluster; see docs/start/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: outboard
resources: [settings.yaml, gateway.yaml, scheduler.yaml, driver.yaml, github.yaml]
images:
  - {name: outboard-service, newName: registry.example.com/outboard-service, newTag: 0.1.0}
  - {name: outboard-driver, newName: registry.example.com/outboard-driver, newTag: 0.1.0}
