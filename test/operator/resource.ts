import { specSchema } from "../../operator/resource/schema.ts";

export function resource(spec = {}, status = undefined) {
  return {
    metadata: { name: "demo", namespace: "shop", uid: "u1", generation: 2 },
    spec: specSchema.parse(spec),
    status,
  };
}
