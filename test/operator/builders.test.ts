import { dumpYaml } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { buildNetworkPolicy } from "../../operator/builders/network-policy.ts";
import { buildClientService, buildHeadlessService } from "../../operator/builders/services.ts";
import { buildStatefulSet } from "../../operator/builders/stateful-set.ts";
import { nodeAddress } from "../../operator/resource/names.ts";
import { resource } from "./resource.ts";

const statefulSet = (spec, storedReplicas = 0) => buildStatefulSet(resource(spec), { image: "own:1" }, storedReplicas);
const container = (spec) => statefulSet(spec).spec.template.spec.containers[0];

test("the StatefulSet grows but never shrinks", () => {
  expect(statefulSet({ replicas: 5 }, 3).spec.replicas).toBe(5);
  expect(statefulSet({ replicas: 2 }, 3).spec.replicas).toBe(3);
});

test("replicas, Mc and topology stay out of the pod template, so changing them restarts no pod", () => {
  const changed = statefulSet({ replicas: 9, magnetic: { restriction: 5 }, topology: { k: 2, p: 1, seed: 7 } });
  expect(changed.spec.template).toEqual(statefulSet({}).spec.template);
});

test("the resource's image overrides the operator's", () => {
  expect([container({}).image, container({ image: "other:2" }).image]).toEqual(["own:1", "other:2"]);
});

test("a CPU limit alone leaves the memory limit in place", () => {
  expect(container({ resources: { limits: { cpu: 2 } } }).resources.limits).toEqual({ cpu: "2", memory: "1Gi" });
});

test("the data directory is the claimed volume, which has no owner to be deleted with", () => {
  const { spec } = statefulSet({ storage: { size: "5Gi", storageClassName: "fast" } });
  const [claim] = spec.volumeClaimTemplates;
  const { args, volumeMounts } = container({});
  expect(volumeMounts).toEqual([{ name: claim.metadata.name, mountPath: args[args.indexOf("--data") + 1] }]);
  expect(claim.spec).toMatchObject({ storageClassName: "fast", resources: { requests: { storage: "5Gi" } } });
  expect(claim.metadata.ownerReferences).toBeUndefined();
  expect(spec.persistentVolumeClaimRetentionPolicy).toEqual({ whenDeleted: "Retain", whenScaled: "Retain" });
});

test("both Services select the pods, and the headless one names them before they are ready", () => {
  const [client, headless] = [buildClientService(resource()), buildHeadlessService(resource())];
  const { template, serviceName } = statefulSet({}).spec;
  for (const { spec } of [client, headless]) expect(template.metadata.labels).toMatchObject(spec.selector);
  expect(client).toMatchObject({ metadata: { name: "demo" }, spec: { ports: [{ port: 7400 }] } });
  expect(client.spec.publishNotReadyAddresses).toBeUndefined();
  expect(headless).toMatchObject({ metadata: { name: serviceName }, spec: { publishNotReadyAddresses: true } });
  expect(nodeAddress("demo", "shop", "demo-1")).toBe(`demo-1.${serviceName}.shop.svc:7400`);
});

test("the NetworkPolicy keeps its sources through the client library's serializer", () => {
  const [{ from }] = parse(dumpYaml(buildNetworkPolicy(resource(), "system"))).spec.ingress;
  expect(from).toMatchObject([
    { podSelector: {} },
    { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "system" } }, podSelector: {} },
  ]);
});
