import { Wrench } from "lucide";
import type { VNode } from "preact";
import { put, url } from "../api/client";
import { words } from "../lib/format";
import { useList } from "../lib/loading";
import { TextField } from "../ui/fields";
import { type Answers, ask } from "../ui/overlays";
import { Table } from "../ui/Table";
import { AddButton, removal, Section } from "./Section";

interface Server {
  name: string;
  origin: string | null;
  headers: string[];
  tools: string[];
  fault: string | null;
}

interface Tool {
  name: string;
  description: string;
  skipped: string | null;
}

function readHeader(line: string, index: number): [string, string] {
  const [, name, value] = /^\s*([^:\s]+)\s*:(.*)/.exec(line) ?? [];
  if (!name || value === undefined) {
    throw new Error(`Header ${index + 1} is not written as Name: value.`);
  }
  return [name, value.trim()];
}

async function save(answers: Answers): Promise<void> {
  const lines = answers("headers")
    .split(/\r?\n/)
    .filter((line) => line.trim());
  const tools = words(answers("tools"));
  await put(url`/v1/mcp-servers/${answers("name").trim()}`, {
    url: answers("url").trim(),
    headers: Object.fromEntries(lines.map(readHeader)),
    tools: tools.length ? tools : null,
  });
}

function Tools({ server }: { server: string }): VNode {
  return (
    <Table
      list={useList<Tool>(url`/v1/mcp-servers/${server}/tools`, "tools")}
      name={(tool) => tool.name}
      empty="It offers no tools."
      columns={{
        Tool: (tool) => <code>{tool.name}</code>,
        Does: (tool) =>
          tool.skipped ? <span class="warn">Not offered: {tool.skipped}</span> : tool.description,
      }}
    />
  );
}

export function McpServers(): VNode {
  const list = useList<Server>("/v1/mcp-servers", "mcp_servers");
  const form = (
    <>
      <TextField
        name="name"
        label="Name"
        placeholder="tracker"
        hint="Small letters, digits and hyphens. One of that name is replaced."
        required
      />
      <TextField name="url" label="URL" placeholder="https://example.com/mcp" required />
      <TextField
        name="headers"
        label="Headers"
        rows={2}
        placeholder="Authorization: Bearer …"
        hint="One on each line. They are never shown again."
      />
      <TextField name="tools" label="Only these tools" placeholder="search_*, get_issue" />
    </>
  );
  return (
    <Section
      title="MCP servers"
      about="Every agent gets their tools. The credentials stay out of the sandbox."
      controls={<AddButton to={list} title="Add a server" body={form} action="Add" submit={save} />}
    >
      <Table
        list={list}
        name={(server) => server.name}
        empty="No MCP servers."
        columns={{
          Name: (server) => server.name,
          Origin: (server) =>
            server.fault ? <span class="bad">{server.fault}</span> : server.origin,
          Headers: (server) => server.headers.join(", ") || "None",
          Tools: (server) => server.tools.join(", ") || "All",
        }}
        actions={({ name }) => [
          {
            label: "List its tools",
            icon: Wrench,
            run: () => ask({ title: `The tools of ${name}`, body: <Tools server={name} /> }),
          },
          removal(list, url`/v1/mcp-servers/${name}`, "Remove", name),
        ]}
      />
    </Section>
  );
}
