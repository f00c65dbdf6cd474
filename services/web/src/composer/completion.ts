// What may finish the `@file` or `/skill` that is being typed.
import { url } from "../api/client";
import { useGet, useSettled } from "../lib/loading";

const SHOWN_MAX = 8;
const TYPING_PAUSE_MS = 120;

export interface Completion {
  /** Replaces the word that begins at `start`. */
  text: string;
  start: number;
  hint?: string;
}

interface Skill {
  name: string;
  description: string;
  user_invocable: boolean;
}

/** `typed` is the text before the caret. */
export function useCompletions(session: string | undefined, typed: string): Completion[] {
  const skill = session && /^\/([\w-]*)$/.exec(typed);
  const file = session && /(?:^|\s)@(\S*)$/.exec(typed.slice(-300));
  const part = file ? (file[1] ?? "") : null;
  const sought = useSettled(part, TYPING_PAUSE_MS);
  const skills = useGet<{ skills: Skill[] }>(skill ? url`/v1/sessions/${session}/skills` : null);
  const paths = useGet<{ paths: string[] }>(
    file && sought !== null ? url`/v1/sessions/${session}/paths?q=${sought}` : null,
    { lingers: true },
  );
  if (skill) {
    return (skills.data?.skills ?? [])
      .filter(({ name, user_invocable }) => user_invocable && name.includes(skill[1] ?? ""))
      .slice(0, SHOWN_MAX)
      .map(({ name, description }) => ({ text: `/${name}`, start: 0, hint: description }));
  }
  return (paths.data?.paths ?? [])
    .filter((path) => part !== null && path.toLowerCase().includes(part.toLowerCase()))
    .slice(0, SHOWN_MAX)
    .map((path) => ({ text: `@${path}`, start: typed.length - (part?.length ?? 0) - 1 }));
}
