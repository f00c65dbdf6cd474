// A message that the gateway is not known to have, as the tab keeps it across a reload.
import { useRef } from "preact/hooks";
import { randomKey } from "../api/client";
import { keep, recall, useKept } from "../lib/storage";

export interface Unsent {
  text: string;
  images: string[];
  setText(text: string): void;
  setImages(images: string[]): void;
  /** Its idempotency key, which lasts until it is changed: it may have arrived unanswered. */
  key(): string;
}

export function useUnsent(place: string): Unsent {
  const [text, keepText] = useKept(`draft ${place}`, "", "sessionStorage");
  const [images, keepImages] = useKept<string[]>(`images ${place}`, [], "sessionStorage");
  const key = useRef(recall(`key ${place}`, "", "sessionStorage"));
  const setKey = (next: string) => {
    key.current = next;
    keep(`key ${place}`, next, "sessionStorage");
    return next;
  };
  return {
    text,
    images,
    setText(next) {
      setKey("");
      keepText(next);
    },
    setImages(next) {
      setKey("");
      keepImages(next);
    },
    key: () => key.current || setKey(randomKey()),
  };
}
