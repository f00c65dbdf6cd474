export const INBOX_CHANGED = "outboard:inbox-changed";

/** Has the inbox look now, ahead of its next poll. */
export function refreshInbox(): void {
  dispatchEvent(new Event(INBOX_CHANGED));
}
