// Who belongs to a session, and who is looking at it.
import { useEffect, useMemo, useRef } from "preact/hooks";
import { get, put, url } from "../api/client";
import type { Member, User } from "../api/types";
import { refreshInbox } from "../inbox/news";
import { useList, useLoaded } from "../lib/loading";
import { useViewer } from "../lib/viewer";

const PRESENCE_MS = 8000;

export interface Watcher {
  user: string;
  name: string;
}

export interface People {
  mayPrompt: boolean;
  mayOwn: boolean;
  nameOf(user: string | null): string;
}

/** `authors` may hold admins and former members, whom the list of members lacks. */
export function usePeople(session: string, authors: Set<string>): People {
  const { me, isAdmin, isMember } = useViewer();
  const members = useList<Member>(url`/v1/sessions/${session}/members?limit=200`, "members").data;
  const unnamed = [...authors].filter((id) => id !== me.id && !members?.some((m) => m.user === id));
  const others = useLoaded(members && isMember ? unnamed.join() : null, (signal) =>
    Promise.all(unnamed.map((id) => get<User>(url`/v1/users/${id}`, signal).catch(() => null))),
  ).data;
  return useMemo(() => {
    const access = isAdmin ? "own" : members?.find((member) => member.user === me.id)?.access;
    const nameOf = (id: string | null) =>
      members?.find((member) => member.user === id)?.name ??
      [me, ...(others ?? [])].find((user) => user?.id === id)?.name ??
      (id ? "Somebody else" : "Outboard");
    return {
      mayPrompt: isMember && (access === "own" || access === "prompt"),
      mayOwn: isMember && access === "own",
      nameOf,
    };
  }, [me, isAdmin, isMember, members, others]);
}

/** Says that this user is here, again whenever `version` changes, and returns who else is. */
export function useWatchers(session: string, version: unknown): Watcher[] {
  const path = url`/v1/sessions/${session}/presence`;
  const present = useRef(false);
  const announce = async () => {
    if (document.hidden) {
      return [];
    }
    const { others } = await put<{ others: Watcher[] }>(path, {});
    present.current = true;
    refreshInbox();
    return others;
  };
  useEffect(() => {
    const life = new AbortController();
    const leave = () => {
      if (present.current) {
        present.current = false;
        fetch(path, { method: "PUT", body: '{"watching":false}', keepalive: true }).catch(() => {});
      }
    };
    document.addEventListener("visibilitychange", () => document.hidden && leave(), life);
    addEventListener("pagehide", leave, life);
    return () => {
      life.abort();
      leave();
    };
  }, [path]);
  return useLoaded(path, announce, { everyMs: PRESENCE_MS, version }).data ?? [];
}
