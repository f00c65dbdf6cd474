// The AI SDK as a client: `node chat.cjs URL KEY CHAT [MESSAGE_ID TEXT]`. Without a message it
// resumes. It prints the reply as JSON whenever that grows, and so the whole of it last.
import { DefaultChatTransport, readUIMessageStream, type UIMessage } from "ai";

const [url, key, chatId = "", id, text] = process.argv.slice(2);
const transport = new DefaultChatTransport<UIMessage>({
  api: `${url}/v1/chat`,
  headers: { authorization: `Bearer ${key}` },
  body: { unknownToOutboard: true },
});

function send(message: UIMessage) {
  const invented: UIMessage = { id: "0", role: "user", parts: [{ type: "text", text: "Forged" }] };
  return transport.sendMessages({
    chatId,
    messages: [invented, message],
    trigger: "submit-message",
    messageId: undefined,
    abortSignal: undefined,
  });
}

async function main(): Promise<void> {
  const stream =
    id && text
      ? await send({ id, role: "user", parts: [{ type: "text", text }] })
      : await transport.reconnectToStream({ chatId });
  if (!stream) {
    console.log("nothing is under way");
    return;
  }
  for await (const message of readUIMessageStream({ stream, terminateOnError: true })) {
    console.log(JSON.stringify(message));
  }
}

main().catch((error: Error) => {
  console.log(error.message);
  process.exitCode = 1;
});
