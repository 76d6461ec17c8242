import { type Informer, type KubeConfig, type KubernetesObject, makeInformer } from "@kubernetes/client-node";
import type { Cluster, Kind } from "./cluster.ts";

const FIRST_RESTART_DELAY_MS = 1000;
const MAX_RESTART_DELAY_MS = 15_000;

export interface WatchOptions<T> {
  kind: Kind & { plural: string };
  namespace?: string;
  labelSelector?: string;
  onChange: (object: T, verb: "add" | "update" | "delete") => void;
  onError: (error: unknown) => void;
}

/**
 * Reports changes until `signal` aborts. The library's informer stops for good at its first error, so each
 * error makes a new one, which lists again and reports every object as added.
 */
export function watch<T extends KubernetesObject>(
  kubeConfig: KubeConfig,
  cluster: Cluster,
  { kind, namespace, labelSelector, onChange, onError }: WatchOptions<T>,
  signal: AbortSignal,
): void {
  const root = kind.apiVersion === "v1" ? "/api" : "/apis";
  const path = `${root}/${kind.apiVersion}${namespace ? `/namespaces/${namespace}` : ""}/${kind.plural}`;
  let informer: Informer<T>;
  let delayMs = FIRST_RESTART_DELAY_MS;

  function start(): void {
    if (signal.aborted) return;
    const startedAt = Date.now();
    const fail = (error: unknown): void => {
      if (signal.aborted) return;
      onError(error);
      if (Date.now() - startedAt > MAX_RESTART_DELAY_MS) delayMs = FIRST_RESTART_DELAY_MS;
      setTimeout(start, delayMs).unref();
      delayMs = Math.min(delayMs * 2, MAX_RESTART_DELAY_MS);
    };
    informer = makeInformer(kubeConfig, path, () => cluster.list<T>(kind, namespace, labelSelector), labelSelector);
    for (const verb of ["add", "update", "delete"] as const) informer.on(verb, (object: T) => onChange(object, verb));
    informer.on("error", fail);
    informer.start().catch(fail);
  }

  start();
  signal.addEventListener("abort", () => void informer.stop());
}
