import { writeFileSync } from "node:fs";
import { stringify } from "yaml";
import { buildCrd } from "./crd.ts";

const HEADER = "# Generated from operator/resource/schema.ts by `npm run generate:crd`.\n";

// Helm never upgrades what is under crds/, so the CRD is a template. Kubernetes reads YAML 1.1.
writeFileSync(
  "charts/tuplespace-operator/templates/crd.yaml",
  HEADER + stringify(buildCrd(), { version: "1.1", lineWidth: 120, aliasDuplicateObjects: false }),
);
