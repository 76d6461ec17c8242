import { decode } from "../../protocol/codec.ts";
import { invalid, overSize, within } from "../../protocol/errors.ts";
import { Template } from "../../protocol/generated/messages.ts";
import { MAX_CONDITIONS, MAX_LIST_ITEMS, MAX_TEMPLATE_BYTES, TEMPLATE_CACHE_BYTES } from "../../protocol/limits.ts";
import { binaryText, type Span, sizeOf, spanOf } from "../../protocol/span.ts";
import { compileOperator, type Test } from "./condition.ts";
import { findField } from "./encoded-value.ts";
import { addLookup, type Lookup } from "./lookup.ts";
import { validateType } from "./validate.ts";

/** A compiled template. */
export interface Matcher {
  /** The template's bytes, to pass on to peers. */
  readonly template: Span;
  /** The same for templates with the same bytes. */
  readonly text: string;
  readonly type: string;
  readonly exact: boolean;
  readonly conditions: readonly { path: Span; test: Test }[];
  readonly lookups: readonly Lookup[];
}

/** Whether a tuple meets the conditions. Its type is the caller's business. */
export function meetsConditions({ conditions }: Matcher, tuple: Span): boolean {
  for (const { path, test } of conditions) if (!test(findField(tuple, path))) return false;
  return true;
}

/** Compiles templates, and remembers recent ones, since workers send the same few again and again. */
export class Matchers {
  private readonly recent = new Map<string, Matcher>();
  private recentBytes = 0;

  of(template: Span | undefined): Matcher {
    if (!template) throw invalid("template", "is missing");
    if (sizeOf(template) > MAX_TEMPLATE_BYTES) {
      throw overSize("template", sizeOf(template), MAX_TEMPLATE_BYTES);
    }
    const text = binaryText(template);
    return this.recent.get(text) ?? this.remember(text);
  }

  private remember(text: string): Matcher {
    let matcher: Matcher;
    try {
      matcher = compile(text);
    } catch (error) {
      throw within("template", error);
    }
    this.recentBytes += text.length;
    if (this.recentBytes > TEMPLATE_CACHE_BYTES) {
      this.recent.clear();
      this.recentBytes = text.length;
    }
    this.recent.set(text, matcher);
    return matcher;
  }
}

function compile(text: string): Matcher {
  // A copy, so that a waiting template does not pin the message that it came in.
  const template = spanOf(Buffer.from(text, "latin1"));
  const { type, exact, where } = decode(Template, template, MAX_LIST_ITEMS);
  validateType(".type", type);
  if (where.length > MAX_CONDITIONS) {
    throw invalid(".where", `has ${where.length} conditions; the limit is ${MAX_CONDITIONS}`);
  }
  const lookups: Lookup[] = [];
  const conditions = where.map(({ field, operator }, index) => {
    if (field === "") throw invalid(`.where[${index}].field`, "is missing");
    if (!operator) throw invalid(`.where.${field}`, "has no known operator");
    try {
      const test = compileOperator(operator);
      const path = spanOf(Buffer.from(field));
      addLookup(lookups, field, path, operator);
      return { path, test };
    } catch (error) {
      throw within(`.where.${field}`, error);
    }
  });
  return { template, text, type, exact, conditions, lookups };
}
