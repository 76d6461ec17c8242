import type { V1NetworkPolicy } from "@kubernetes/client-node";
import { NAME_LABEL, OPERATOR_NAME, PORT } from "../resource/names.ts";
import type { TupleSpace } from "../resource/schema.ts";
import { type Owned, ownedMetadata, selectorLabels } from "./metadata.ts";

/** Nodes do not authenticate callers, so only the resource's own namespace and the operator may reach them. */
export function buildNetworkPolicy(resource: TupleSpace, operatorNamespace: string): Owned<V1NetworkPolicy> {
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: ownedMetadata(resource),
    spec: {
      podSelector: { matchLabels: selectorLabels(resource) },
      policyTypes: ["Ingress"],
      ingress: [
        {
          // The client library sends `_from` as `from`. It drops a plain `from`, which would admit everyone.
          _from: [
            { podSelector: {} },
            {
              namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": operatorNamespace } },
              podSelector: { matchLabels: { [NAME_LABEL]: OPERATOR_NAME } },
            },
          ],
          ports: [{ protocol: "TCP", port: PORT }],
        },
      ],
    },
  };
}
