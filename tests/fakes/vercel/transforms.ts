// The rules of a network policy that set headers on a request.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { allowOnly, asObject, asObjects, asString, demand, type Fields } from "../shared/json";

type Test<Subject> = (subject: Subject) => boolean;

export interface Rule {
  tests: Test<IncomingMessage>[];
  headers: Record<string, string>;
}

function readMatcher(value: unknown, path: string): Test<string> {
  const fields = asObject(value, path);
  allowOnly(fields, ["exact", "startsWith"], path);
  demand(Object.keys(fields).length === 1, `${path}: must have one field`);
  const text = asString(fields.exact ?? fields.startsWith, path);
  return (subject) => ("exact" in fields ? subject === text : subject.startsWith(text));
}

function readMatch(match: Fields): Test<IncomingMessage>[] {
  allowOnly(match, ["path", "method", "headers"], "match");
  const { method: methods } = match;
  demand(methods === undefined || Array.isArray(methods), "match.method: must be an array");
  const path = "path" in match ? readMatcher(match.path, "match.path") : () => true;
  const headers = asObjects(match.headers ?? [], "match.headers").map((entry) => {
    const key = readMatcher(entry.key, "match.headers.key");
    const value = readMatcher(entry.value, "match.headers.value");
    return (request: IncomingMessage) =>
      Object.entries(request.headers).some(([name, text]) => key(name) && value(`${text}`));
  });
  return [
    (request) => path(request.url?.split("?")[0] ?? ""),
    (request) => methods?.includes(request.method) ?? true,
    ...headers,
  ];
}

export function readRules(rules: unknown): Rule[] {
  return asObjects(rules, "rules").map((rule) => {
    allowOnly(rule, ["match", "transform"], "rule");
    const headers = asObjects(rule.transform, "transform")
      .flatMap((transform) => Object.entries(asObject(transform.headers, "transform.headers")))
      .map(([name, value]) => [name.toLowerCase(), asString(value, "transform.headers")]);
    const tests = readMatch(asObject(rule.match ?? {}, "match"));
    return { tests, headers: Object.fromEntries(headers) };
  });
}

export function transformed(request: IncomingMessage, rules: Rule[]): IncomingHttpHeaders {
  const applied = rules.filter((rule) => rule.tests.every((test) => test(request)));
  return Object.assign({}, request.headers, ...applied.map((rule) => rule.headers));
}
