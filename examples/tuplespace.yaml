apiVersion: tuplespace.dev/v1alpha1
kind: TupleSpace
metadata:
  name: demo
spec:
  replicas: 3
