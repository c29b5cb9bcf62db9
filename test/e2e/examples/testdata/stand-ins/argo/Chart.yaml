apiVersion: v2
name: argo-stand-in
version: 1.0.0
description: A stand-in for Argo Workflows. It reads no template, and runs the same steps for every Workflow.
