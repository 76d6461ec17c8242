import type { KubernetesObject, V1StatefulSet } from "@kubernetes/client-node";
import type { Owned } from "./builders/metadata.ts";
import { buildNetworkPolicy } from "./builders/network-policy.ts";
import { buildClientService, buildHeadlessService } from "./builders/services.ts";
import { buildStatefulSet, type NodeImage } from "./builders/stateful-set.ts";
import { type Cluster, errorMessage } from "./cluster.ts";
import { KIND } from "./resource/names.ts";
import type { TupleSpace } from "./resource/schema.ts";
import type { Verdict } from "./status.ts";

export interface OperatorSettings extends NodeImage {
  /** Where the operator's own pods run. */
  operatorNamespace: string;
}

/** Makes the resource's objects match its spec. If one of their names belongs to someone else, it changes nothing. */
export async function applyObjects(
  cluster: Cluster,
  resource: TupleSpace,
  settings: OperatorSettings,
): Promise<{ statefulSet: V1StatefulSet } | { refusal: Verdict }> {
  const storedSet = await cluster.read<V1StatefulSet>(buildStatefulSet(resource, settings, 0));
  const wantedSet = buildStatefulSet(resource, settings, storedSet?.spec?.replicas ?? 0);
  const network = await Promise.all(
    [
      buildNetworkPolicy(resource, settings.operatorNamespace),
      buildHeadlessService(resource),
      buildClientService(resource),
    ].map(async (wanted: Owned) => ({ wanted, stored: await cluster.read(wanted) })),
  );

  for (const stored of [storedSet, ...network.map((object) => object.stored)]) {
    const message = stored && nameConflict(resource, stored);
    if (message) return { refusal: { reason: "NameConflict", message } };
  }
  try {
    // The StatefulSet comes last, so that no pod listens before its NetworkPolicy exists.
    for (const { wanted, stored } of network) await cluster.apply<KubernetesObject>(wanted, stored);
    return { statefulSet: await cluster.apply<V1StatefulSet>(wantedSet, storedSet) };
  } catch (error) {
    return { refusal: { reason: "ApplyFailed", message: errorMessage(error) } };
  }
}

function nameConflict({ metadata }: TupleSpace, stored: KubernetesObject): string | undefined {
  const owner = stored.metadata?.ownerReferences?.find(({ controller }) => controller);
  if (owner?.uid === metadata.uid) return undefined;
  const object = `${stored.kind} ${stored.metadata?.name}`;
  return owner?.kind === KIND && owner.name === metadata.name
    ? `${object} belongs to a deleted TupleSpace of this name; waiting for the garbage collector to remove it`
    : `${object} exists and does not belong to this TupleSpace; delete it, or give the TupleSpace another name`;
}
