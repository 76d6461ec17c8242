import type { V1Service, V1ServiceSpec } from "@kubernetes/client-node";
import { headlessServiceName, PORT, PORT_NAME } from "../resource/names.ts";
import type { TupleSpace } from "../resource/schema.ts";
import { type Owned, ownedMetadata, selectorLabels } from "./metadata.ts";

/** What clients dial. Any ready node accepts any request. */
export function buildClientService(resource: TupleSpace): Owned<V1Service> {
  return buildService(resource, resource.metadata.name, {});
}

/** Gives each node a stable name, which peers must be able to resolve before the node is ready. */
export function buildHeadlessService(resource: TupleSpace): Owned<V1Service> {
  return buildService(resource, headlessServiceName(resource.metadata.name), {
    clusterIP: "None",
    publishNotReadyAddresses: true,
  });
}

function buildService(resource: TupleSpace, name: string, spec: V1ServiceSpec): Owned<V1Service> {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: ownedMetadata(resource, name),
    spec: {
      ...spec,
      selector: selectorLabels(resource),
      ports: [{ name: PORT_NAME, protocol: "TCP", port: PORT, targetPort: PORT_NAME }],
    },
  };
}
