# One image runs the operator and the nodes. It is not published: build it, and push it to your own registry.
image:
  repository: tuplespace
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The only namespace to watch, and to get rights in. Empty means all of them.
watchNamespace: ""

# Of the operator's pod. Those of the nodes are in each TupleSpace.
resources:
  requests:
    cpu: 50m
    memory: 192Mi
  limits:
    memory: 512Mi
