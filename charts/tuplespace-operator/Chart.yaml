apiVersion: v2
name: tuplespace-operator
description: Runs durable, distributed tuple spaces from TupleSpace resources
type: application
version: 0.1.0
appVersion: 0.1.0
# The resource's validation rules use CEL's quantity functions.
kubeVersion: ">=1.29.0-0"
