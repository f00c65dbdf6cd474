// The tools that both generations of the server have. Each call is a line of output.
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

type Content = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };
type Result = { content: Content[]; isError?: boolean };

export const TOOLS = ["look", "notes.add", "hidden"].map((name) => ({
  name,
  description: `Does ${name}`,
  annotations: { readOnlyHint: name === "look" },
  inputSchema: {
    type: "object" as const,
    properties: { what: { type: "string" as const, "x-mcp-header": "What" } },
    required: ["what"],
  },
}));

/** `state` is what the server knows of its caller. */
export async function call(name: string, what: unknown, state: string): Promise<Result> {
  console.log(`call ${name} ${what}`);
  if (what === "hang") {
    await new Promise(() => {});
  }
  if (what === "flood") {
    return { content: [{ type: "text", text: "x".repeat(17 << 20) }] };
  }
  if (what === "image") {
    return { content: [{ type: "image", data: PIXEL, mimeType: "image/png" }] };
  }
  const text = what === "much" ? `${"line\n".repeat(20000)}end` : `${name} ${what} ${state}`;
  return { content: [{ type: "text", text }], isError: what === "fail" };
}
