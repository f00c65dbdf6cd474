// What stays below the conversation: the plan, the messages that wait, and the composer.
import { Clock, X } from "lucide";
import type { VNode } from "preact";
import { outcome, patch, post, url } from "../api/client";
import type { Session } from "../api/types";
import { Composer, type Message } from "../composer/Composer";
import { ModelPicker } from "../composer/ModelPicker";
import { Todos } from "../conversation/Todos";
import type { Transcript } from "../conversation/Transcript";
import { Icon, IconButton } from "../ui/Icon";
import { attempt } from "../ui/overlays";
import type { People } from "./people";

interface DockProps {
  session: Session;
  transcript: Transcript;
  people: People;
  sent(): void;
}

function cancel(run: string): void {
  attempt(post(url`/v1/runs/${run}/cancel`));
}

export function Dock({ session, transcript, people, sent }: DockProps): VNode {
  const path = url`/v1/sessions/${session.id}`;
  const { work } = transcript;
  const queued = [...transcript.queued.values()].filter(({ run }) => run !== work?.id);
  const send = async (message: Message, key: string) => {
    await post(`${path}/messages`, message, key);
    sent();
  };
  const amend = (change: { model?: string; effort?: string }) =>
    attempt(outcome(patch(path, change)));
  return (
    <div class="dock column">
      <Todos todos={transcript.todos} />
      {queued.length > 0 && (
        <ul class="queue" aria-label="Queued messages">
          {queued.map(({ run, excerpt }) => (
            <li key={run}>
              <Icon of={Clock} />
              <span class="verb">Queued</span>
              <span class="subject words">{excerpt}</span>
              {people.mayPrompt && (
                <IconButton icon={X} label="Withdraw" onClick={() => cancel(run)} />
              )}
            </li>
          ))}
        </ul>
      )}
      {people.mayPrompt && !session.archived_at ? (
        <Composer
          session={session.id}
          placeholder={
            work ? "Queue a message, or steer" : "Ask for more; @ for files, / for skills"
          }
          send={send}
          stop={work && (() => cancel(work.id))}
        >
          {people.mayOwn && (
            <ModelPicker
              value={session.model ?? ""}
              effort={session.effort ?? ""}
              onPick={(model) => amend({ model })}
              onPickEffort={(effort) => amend({ effort })}
            />
          )}
        </Composer>
      ) : (
        <p class="closed">
          {session.archived_at
            ? "This session is archived."
            : "You may watch this session, but not prompt it."}
        </p>
      )}
    </div>
  );
}
