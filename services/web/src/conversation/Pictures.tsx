import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { url } from "../api/client";
import type { Picture } from "../api/types";
import { SettingContext } from "./setting";

export function Pictures({ of }: { of: Picture[] }): VNode | null {
  const { session } = useContext(SettingContext);
  const show = ({ image_id }: Picture) => {
    const source = session && url`/v1/sessions/${session}/images/${image_id}`;
    return source ? (
      <a href={source} target="_blank" rel="noreferrer">
        <img src={source} alt="Attachment" loading="lazy" />
      </a>
    ) : (
      <span class="muted">An image, which a link does not share</span>
    );
  };
  return of.length ? <div class="pictures">{of.map(show)}</div> : null;
}
