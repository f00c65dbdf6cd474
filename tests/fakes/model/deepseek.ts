// DeepSeek. The rules are from @ai-sdk/deepseek 3.0.94, and the stream from its recordings. The
// wording is from errors that users have published, such as zed-industries/zed #55321.
import { demand } from "../shared/json";
import { Refusal } from "../shared/server";
import { type Dialect, fieldsOf, listed, type Request } from "./dialect";
import { hasUnreadableImage } from "./images";
import { framesIn, idsOf, OPENAI_STYLE, openai, plainList, reserved, thinkingIn } from "./openai";
import { checkChat, checkEffort } from "./openai_rules";

function thinks({ body }: Request): boolean {
  return fieldsOf(body.thinking).type !== "disabled";
}

function validate(request: Request): void {
  const { body, model } = request;
  checkChat(body);
  checkEffort(request, body.reasoning_effort, "reasoning_effort");
  demand(
    !hasUnreadableImage(request),
    "Failed to deserialize the JSON body into the target type: messages[1]: unknown variant `image_url`, expected `text`",
  );
  demand(
    !model || reserved(request) <= model.output,
    `Invalid max_tokens value, the valid range of max_tokens is [1, ${model?.output}]`,
  );
  // The adapter sends the field with every assistant message, empty where there was no reasoning.
  const replies = listed(body.messages).filter(({ role }) => role === "assistant");
  demand(
    !thinks(request) || replies.every((reply) => typeof reply.reasoning_content === "string"),
    "The `reasoning_content` in the thinking mode must be passed back to the API.",
  );
}

export const deepseek: Dialect = {
  ...openai,
  provider: "deepseek",
  validate,
  overflow(request, tokens) {
    const total = tokens + reserved(request);
    const message =
      `This model's maximum context length is ${request.window} tokens. However, you requested ` +
      `${total} tokens (${tokens} in the messages, ${reserved(request)} in the completion). ` +
      "Please reduce the length of the messages or completion.";
    const details = { code: "invalid_request_error" };
    return total > request.window ? new Refusal(400, message, details) : undefined;
  },
  frames: framesIn({
    thinking: (text, request) =>
      thinks(request) ? thinkingIn("reasoning_content")(text, request) : [],
    usageAtFinish: true,
    usage: (usage, request) => ({
      ...OPENAI_STYLE.usage(usage, request),
      prompt_cache_hit_tokens: usage.read,
      prompt_cache_miss_tokens: usage.input - usage.read,
    }),
  }),
  list: () => plainList("deepseek", idsOf("deepseek")),
};
