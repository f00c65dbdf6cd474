// Who is signed in, and what this Outboard offers them.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Features, User } from "../api/types";

export interface Viewer {
  me: User;
  features?: Features;
  isAdmin: boolean;
  isMember: boolean;
}

export const ViewerContext = createContext<Viewer | null>(null);

export function useViewer(): Viewer {
  const viewer = useContext(ViewerContext);
  if (!viewer) {
    throw new Error("this page needs somebody to be signed in");
  }
  return viewer;
}
