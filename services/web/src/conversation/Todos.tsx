import { ChevronRight, Circle, CircleCheck, CircleDot, ListTodo } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Todo } from "../api/types";
import { Icon } from "../ui/Icon";

const ICONS = { pending: Circle, in_progress: CircleDot, completed: CircleCheck };

/** The agent's plan, which stays in sight while the conversation scrolls. */
export function Todos({ todos }: { todos: Todo[] }): VNode | null {
  const [open, setOpen] = useState(false);
  const done = todos.filter((todo) => todo.status === "completed").length;
  const next =
    todos.find((todo) => todo.status === "in_progress") ??
    todos.find((todo) => todo.status === "pending");
  return todos.length ? (
    <div class="todos">
      <button type="button" class="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon of={ListTodo} />
        <span class="verb">
          {done} of {todos.length} done
        </span>
        <span class="subject words">{!open && next?.content}</span>
        <Icon of={ChevronRight} class="chevron" />
      </button>
      {open && (
        <ul aria-label="Plan">
          {todos.map(({ content, status }) => (
            <li class={status}>
              <Icon of={ICONS[status]} />
              <span class="unseen">{status.replace("_", " ")}:</span>
              {content}
            </li>
          ))}
        </ul>
      )}
    </div>
  ) : null;
}
