apiVersion: v2
name: labwright
description: An autonomous research lab. Its jobs run on Nomad.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
