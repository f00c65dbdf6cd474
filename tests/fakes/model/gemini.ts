// Gemini's Chat Completions. The rules on signatures are from
// ai.google.dev/gemini-api/docs/thought-signatures. The fields, the stream's oddities and the wording
// are from what users have published, such as googleapis/python-genai #2868.
import { demand, type Fields } from "../shared/json";
import { Refusal } from "../shared/server";
import { type Dialect, fieldsOf, listed, nextId, type Request } from "./dialect";
import { framesIn, idsOf, openai, plainList, totals, wholeCall } from "./openai";
import { checkChat, checkEffort } from "./openai_rules";

const REQUEST_FIELDS = [
  ...["model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream", "n", "stop"],
  ...["stream_options", "max_tokens", "max_completion_tokens", "temperature", "top_p"],
  ...["reasoning_effort", "response_format", "extra_body"],
];

const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

/** Those that were sent, and the one that is documented for calls that Gemini did not make. */
const signatures = new Set<unknown>(["skip_thought_signature_validator"]);

function signatureOf(call: Fields): unknown {
  return fieldsOf(fieldsOf(call.extra_content).google).thought_signature;
}

/** The first call of each step since the user last spoke must be signed. */
function checkSignatures(messages: Fields[]): void {
  const turn = messages.map(({ role }) => role).lastIndexOf("user");
  for (const [index, message] of messages.entries()) {
    const [first] = listed(message.tool_calls);
    const signature = first && signatureOf(first);
    demand(!signature || signatures.has(signature), "Corrupted thought signature.");
    demand(
      !first || signature || index < turn,
      "Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly.",
    );
  }
}

function validate(request: Request): void {
  const { body } = request;
  const extra = Object.keys(body).find((name) => !REQUEST_FIELDS.includes(name));
  demand(!extra, `Invalid JSON payload received. Unknown name "${extra}": Cannot find field.`);
  checkChat(body);
  checkEffort(request, body.reasoning_effort, "reasoning_effort");
  checkSignatures(listed(body.messages));
}

function freshSignature(): Fields {
  const signature = Buffer.from(nextId("thought-")).toString("base64");
  signatures.add(signature);
  return { google: { thought_signature: signature } };
}

export function googleError({ status, message }: Refusal): object {
  return { error: { code: status, message, status: STATUSES[status] ?? "INTERNAL" } };
}

export const gemini: Dialect = {
  ...openai,
  provider: "gemini",
  authenticate({ headers }, key) {
    const valid = headers.authorization === `Bearer ${key}`;
    demand(valid, "API key not valid. Please pass a valid API key.");
  },
  validate,
  overflow({ window }, tokens) {
    const message = `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`;
    return tokens > window ? new Refusal(400, message) : undefined;
  },
  frames: framesIn({
    thinking: () => [],
    // A call comes whole and without an index, and only the first of a reply is signed.
    call: (call, index) => [
      {
        ...wholeCall(call, nextId("function-call-")),
        extra_content: index === 0 ? freshSignature() : undefined,
      },
    ],
    called: "stop",
    // Reasoning is paid for, but shows only in the total.
    usage: (usage) => ({
      ...totals(usage),
      completion_tokens: usage.output - usage.reasoning,
      prompt_tokens_details: { cached_tokens: usage.read },
    }),
  }),
  errorBody: (refusal) => [googleError(refusal)],
  list: () =>
    plainList(
      "google",
      idsOf("gemini").map((id) => `models/${id}`),
    ),
};
