import { Moon } from "lucide";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Session } from "../api/types";
import { Empty } from "../ui/parts";

/** Showing the children wakes the sandbox, so a mere glance at a sleeping session does not. */
export function Waking(props: {
  session: Session;
  children: ComponentChildren;
}): ComponentChildren {
  const [wanted, setWanted] = useState(false);
  if (props.session.sandbox.state === "running" && !wanted) {
    setWanted(true);
  }
  return wanted ? (
    props.children
  ) : (
    <Empty icon={Moon}>
      The sandbox is not running.
      <button type="button" class="button" onClick={() => setWanted(true)}>
        Wake it
      </button>
    </Empty>
  );
}
