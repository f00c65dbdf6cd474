import type { Session } from "../api/types";
import type { Transcript } from "../conversation/Transcript";

export interface PanelProps {
  session: Session;
  transcript: Transcript;
  /** Whether the user may reach into the sandbox. */
  reaches: boolean;
  /** Whether the user may publish the changes. */
  publishes: boolean;
}
