// A session's events. The app ignores any other type, as later releases add to them.
import type { EventData } from "./event_data";

export type { EventData };

export type EventType = keyof EventData;

export type SessionEvent = {
  [T in EventType]: {
    type: T;
    /** A delta has none. */
    seq?: number;
    at: string;
    run_id?: string | null;
    data: EventData[T];
  };
}[EventType];

export type EventOf<T extends EventType> = Extract<SessionEvent, { type: T }>;
