// What the browser keeps for us. Storage may be forbidden or full, and nothing depends on it.
import { useState } from "preact/hooks";

type Area = "localStorage" | "sessionStorage";

export function recall<T>(key: string, fallback: T, area: Area = "localStorage"): T {
  try {
    return JSON.parse(window[area].getItem(key) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

/** An empty value is forgotten. One that does not fit leaves no older one behind. */
export function keep(key: string, value: unknown, area: Area = "localStorage"): void {
  try {
    window[area].removeItem(key);
    if (value !== "" && value !== null) {
      window[area].setItem(key, JSON.stringify(value));
    }
  } catch {}
}

/** State that outlasts a reload. `key` must not change. */
export function useKept<T>(key: string, fallback: T, area?: Area): [T, (value: T) => void] {
  const [value, setValue] = useState(() => recall(key, fallback, area));
  const set = (next: T) => {
    keep(key, next, area);
    setValue(next);
  };
  return [value, set];
}
