import { type IconNode, LoaderCircle } from "lucide";
import { type ButtonHTMLAttributes, h, type VNode } from "preact";

export function Icon({ of, class: tone = "" }: { of: IconNode; class?: string }): VNode {
  return (
    <svg class={`icon ${tone}`} viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag, attributes))}
    </svg>
  );
}

export function Spinner(): VNode {
  return <Icon of={LoaderCircle} class="spinning" />;
}

type IconButtonProps = Pick<
  ButtonHTMLAttributes,
  "onClick" | "disabled" | "aria-pressed" | "aria-expanded"
> & { icon: IconNode; label: string; class?: string };

export function IconButton({ icon, label, class: look = "", ...rest }: IconButtonProps): VNode {
  return (
    <button type="button" class={`tool ${look}`} title={label} aria-label={label} {...rest}>
      <Icon of={icon} />
    </button>
  );
}
