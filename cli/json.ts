// Fields as JSON. An integer that a double cannot hold is an int64, and bytes are {"$bytes": "BASE64"}.

import { isInteger, parse } from "lossless-json";
import type { Fields } from "../client/index.ts";
import { isPlainObject } from "../client/values.ts";
import { invalid, messageOf } from "../protocol/errors.ts";

function parseNumber(text: string): number | bigint {
  return isInteger(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text);
}

function reviveBytes(_name: string, value: unknown): unknown {
  if (!isPlainObject(value) || typeof value.$bytes !== "string" || Object.keys(value).length > 1) return value;
  const bytes = Buffer.from(value.$bytes, "base64");
  if (bytes.toString("base64") !== value.$bytes) throw new Error("$bytes must be base64 with padding");
  return bytes;
}

export function parseObject(argument: string, text: string): Fields {
  let value: unknown;
  try {
    // The parser would drop a field of this name without a word.
    JSON.parse(text, (name, item) => {
      if (name === "__proto__") throw new Error("the command line cannot take a field named __proto__");
      return item;
    });
    value = parse(text, reviveBytes, parseNumber);
  } catch (error) {
    throw invalid(argument, `is not valid JSON: ${messageOf(error)}`);
  }
  if (!isPlainObject(value)) throw invalid(argument, 'must be a JSON object, such as {"name": "value"}');
  return value as Fields;
}

/** One line. The library's printer is not used, since it treats fields named `isLosslessNumber` as its own. */
export function formatJson(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Uint8Array) return formatJson({ $bytes: Buffer.from(value).toString("base64") });
  if (Array.isArray(value)) return `[${value.map(formatJson).join(",")}]`;
  // Without an exponent, such a double would be read back as an int64.
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
  if (!isPlainObject(value)) return JSON.stringify(value);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${entries.map(([name, item]) => `${JSON.stringify(name)}:${formatJson(item)}`).join(",")}}`;
}
