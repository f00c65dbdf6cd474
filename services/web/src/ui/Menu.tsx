import { Ellipsis, type IconNode } from "lucide";
import type { VNode } from "preact";
import { useId, useRef } from "preact/hooks";
import { Icon } from "./Icon";

const GAP_PX = 4;

export interface Action {
  label: string;
  icon: IconNode;
  run(): void;
}

/** A popover, so the browser closes it on Escape or a click elsewhere, and nothing clips it. */
export function Menu({ label, actions }: { label: string; actions: (Action | false)[] }): VNode {
  const id = useId();
  const opener = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const place = () => {
    const box = opener.current?.getBoundingClientRect();
    if (box && list.current) {
      const upward = box.top > innerHeight * 0.6;
      Object.assign(list.current.style, {
        top: upward ? "auto" : `${box.bottom + GAP_PX}px`,
        bottom: upward ? `${innerHeight - box.top + GAP_PX}px` : "auto",
        right: `${innerWidth - box.right}px`,
      });
    }
  };
  const choose = (action: Action) => {
    list.current?.hidePopover();
    action.run();
  };
  return (
    <>
      <button
        ref={opener}
        type="button"
        class="tool"
        title={label}
        aria-label={label}
        popovertarget={id}
        onClick={place}
      >
        <Icon of={Ellipsis} />
      </button>
      <div ref={list} id={id} class="menu" popover="auto">
        {actions.map(
          (action) =>
            action && (
              <button key={action.label} type="button" onClick={() => choose(action)}>
                <Icon of={action.icon} />
                {action.label}
              </button>
            ),
        )}
      </div>
    </>
  );
}
