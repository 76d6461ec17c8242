import { randomUUID } from "node:crypto";
import { messageOf } from "../protocol/errors.ts";
import { ControlService, type Description, type Settings } from "../protocol/generated/messages.ts";
import { callOnce } from "../protocol/grpc.ts";
import { abandonedMembers, emptySwarm, planSwarm, type WantedNode, type WantedSwarm } from "./plan.ts";

const CALL_TIMEOUT_MS = 3000;

export interface SwarmState {
  ready: boolean;
  reason:
    | "Ready"
    | "NodesUnreachable"
    | "LinksPending"
    | "ShrinkRefused"
    | "ForeignNode"
    | "DataMissing"
    | "SettingsRefused";
  message: string;
  nodes: { id: string; neighbours: string[] }[];
}

/**
 * Brings the nodes' settings in line with `wanted`. Call it again until it reports ready.
 *
 * The nodes hold the only copy of the map, so it outlives the operator and the resource. A new version is made only
 * when every node answers, since a silent one might hold a newer map.
 */
export async function configureSwarm(wanted: WantedSwarm): Promise<SwarmState> {
  const described = await Promise.all(wanted.nodes.map(describe));
  const known = described.flatMap((description) => description?.settings ?? []);
  const current = known.toSorted((a, b) => b.version - a.version)[0] ?? emptySwarm(randomUUID());

  const abandoned = abandonedMembers(current, wanted);
  if (abandoned.length > 0) {
    const message = `the swarm has ${current.members.length} nodes, and dropping ${abandoned.join(", ")} would lose tuples`;
    return stateOf(current, "ShrinkRefused", message);
  }
  const foreign = wanted.nodes.find((_, index) => (described[index]?.settings ?? current).swarmId !== current.swarmId);
  if (foreign) return stateOf(current, "ForeignNode", `${foreign.id} holds the data of another swarm`);
  const silent = wanted.nodes.filter((_, index) => !described[index]).map((node) => node.id);
  if (silent.length > 0) return stateOf(current, "NodesUnreachable", `no answer from ${silent.join(", ")}`);

  const storeIds = described.map((description) => description?.storeId ?? "");
  const lost = current.members.findIndex(
    ({ storeId }, index) => storeId !== storeIds[index] && !wanted.acceptEmpty?.includes(storeIds[index]),
  );
  if (lost >= 0) {
    const advice = `bring that back, or give up its tuples with accept-empty ${storeIds[lost]}`;
    return stateOf(current, "DataMissing", `${current.members[lost].id} has come back without its data: ${advice}`);
  }

  const settings = planSwarm(current, wanted, storeIds);
  const unreached = new Set<string>();
  for (const [index, node] of wanted.nodes.entries()) {
    let description = described[index];
    try {
      if (description?.settings?.version !== settings.version) {
        description = await callOnce(addressOf(node), ControlService.configure, settings, CALL_TIMEOUT_MS);
      }
    } catch (error) {
      return stateOf(current, "SettingsRefused", `${node.id} did not take its settings: ${messageOf(error)}`);
    }
    for (const id of description.unreached) unreached.add(id);
  }
  if (unreached.size > 0) return stateOf(settings, "LinksPending", `no links yet to ${[...unreached].join(", ")}`);
  return stateOf(settings, "Ready", `${settings.members.length} of ${settings.members.length} nodes serve`);
}

function addressOf(node: WantedNode): string {
  return node.controlAddress ?? node.address;
}

/** An address may have passed to another node, which counts as no answer. */
async function describe(node: WantedNode): Promise<Description | undefined> {
  const answer = await callOnce(addressOf(node), ControlService.describe, {}, CALL_TIMEOUT_MS).catch(() => undefined);
  return answer?.nodeId === node.id ? answer : undefined;
}

function stateOf({ members }: Settings, reason: SwarmState["reason"], message: string): SwarmState {
  const nodes = members.map(({ id, neighbours }) => ({ id, neighbours: neighbours.map((index) => members[index].id) }));
  return { ready: reason === "Ready", reason, message, nodes };
}
