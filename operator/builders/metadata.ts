import type { V1ObjectMeta } from "@kubernetes/client-node";
import {
  API_VERSION,
  INSTANCE_LABEL,
  KIND,
  MANAGED_BY_LABEL,
  NAME_LABEL,
  OPERATOR_NAME,
  SWARM_LABEL,
} from "../resource/names.ts";
import type { TupleSpace } from "../resource/schema.ts";

/** A built object: it has all that is needed to look up its stored twin. */
export type Owned<T = unknown> = T & {
  apiVersion: string;
  kind: string;
  metadata: V1ObjectMeta & { name: string; namespace: string };
};

export function selectorLabels(resource: TupleSpace): Record<string, string> {
  return { [SWARM_LABEL]: resource.metadata.name };
}

export function labels(resource: TupleSpace): Record<string, string> {
  return {
    ...selectorLabels(resource),
    [NAME_LABEL]: "tuplespace",
    [INSTANCE_LABEL]: resource.metadata.name,
    [MANAGED_BY_LABEL]: OPERATOR_NAME,
  };
}

/** The owner reference lets the garbage collector delete the object with the resource, so there is no finalizer. */
export function ownedMetadata(resource: TupleSpace, name: string = resource.metadata.name): Owned["metadata"] {
  const owner = resource.metadata;
  return {
    name,
    namespace: owner.namespace,
    labels: labels(resource),
    ownerReferences: [{ apiVersion: API_VERSION, kind: KIND, name: owner.name, uid: owner.uid, controller: true }],
  };
}
