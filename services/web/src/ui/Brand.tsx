import { ChevronLeft } from "lucide";
import type { VNode } from "preact";
import { Link } from "../lib/router";
import { Icon } from "./Icon";

export function Brand(): VNode {
  return (
    <Link href="/" class="brand">
      <img src="/assets/icon.svg" alt="" width={22} height={22} />
      Outboard
    </Link>
  );
}

/** On a narrow screen the inbox is a page of its own. */
export function BackToInbox(): VNode {
  return (
    <Link href="/" class="tool back" aria-label="All sessions">
      <Icon of={ChevronLeft} />
    </Link>
  );
}
