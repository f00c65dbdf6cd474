import type { ComponentChildren, VNode } from "preact";
import { Markdown } from "../ui/Markdown";
import type { Schema } from "./openapi";

function alternatives(schema: Schema): Schema[] | undefined {
  return schema.oneOf ?? schema.anyOf;
}

function joined(parts: ComponentChildren[], joint: string): ComponentChildren {
  return parts.map((part, index) => [index > 0 && joint, part]);
}

function typeOf(schema: Schema): ComponentChildren {
  const name = schema.$ref?.split("/").at(-1);
  const values = "const" in schema ? [schema.const] : schema.enum;
  const choices = alternatives(schema);
  if (name) {
    return <a href={`#${name}`}>{name}</a>;
  }
  if (values) {
    return values.map((value) => JSON.stringify(value)).join(" | ");
  }
  if (schema.items) {
    return ["list of ", typeOf(schema.items)];
  }
  if (schema.allOf) {
    return joined(schema.allOf.map(typeOf), " and ");
  }
  if (choices) {
    return choices.every((choice) => "const" in choice)
      ? "one of"
      : joined(choices.map(typeOf), " | ");
  }
  return [schema.type ?? "any"].flat().join(" | ");
}

function boundsOf({ minimum, maximum, default: usual }: Schema): string {
  const bounds = [
    minimum !== undefined && `from ${minimum}`,
    maximum !== undefined && `up to ${maximum}`,
    usual !== undefined && `by default ${JSON.stringify(usual)}`,
  ];
  return bounds.filter(Boolean).join(", ");
}

/** What is written out within a schema. Whatever has a name is linked to instead. */
function membersOf(schema: Schema): VNode[] {
  const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => (
    <SchemaView
      name={name}
      schema={field}
      remark={schema.required?.includes(name) ? "required" : ""}
    />
  ));
  const inner = [schema.items ?? [], schema.allOf ?? [], alternatives(schema) ?? []].flat();
  return [
    ...fields,
    ...inner.flatMap((part) =>
      "const" in part ? (
        <SchemaView name={String(part.const)} schema={part} bare />
      ) : (
        membersOf(part)
      ),
    ),
  ];
}

interface SchemaProps {
  name: string;
  schema: Schema;
  remark?: string;
  /** Its name says what its type would. */
  bare?: boolean;
}

export function SchemaView({ name, schema, remark, bare }: SchemaProps): VNode {
  const members = membersOf(schema);
  return (
    <div class="member">
      <p>
        <code>{name}</code> <span class="muted">{!bare && typeOf(schema)}</span>{" "}
        <small>{[remark, boundsOf(schema)].filter(Boolean).join(", ")}</small>
      </p>
      {schema.description && <Markdown text={schema.description} />}
      {members.length > 0 && <div class="nested">{members}</div>}
    </div>
  );
}
