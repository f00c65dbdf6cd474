// Creating the App from a manifest. What comes out is the App that was always here.
import { randomBytes } from "node:crypto";
import { allowOnly, asObject, asString, demand, parseObject } from "../shared/json";
import { type Call, Refusal } from "../shared/server";
import { APP_CREDENTIALS, APP_ID, CLIENT_ID, CLIENT_SECRET } from "./app";
import type { Permissions, State } from "./state";

const KEYS = "name url hook_attributes redirect_url callback_urls setup_url description public";
const PERMISSIONS =
  "actions checks contents emails issues members metadata pull_requests statuses workflows";

const codes = new Set<string>();

/** Takes the browser's form, and returns where the browser goes. */
export function register(state: State, call: Call): string {
  const form = new URLSearchParams(call.body.toString());
  const manifest = parseObject(Buffer.from(form.get("manifest") ?? ""));
  allowOnly(manifest, [...KEYS.split(" "), "default_events", "default_permissions"], "manifest");
  asString(manifest.url, "url");
  const permissions = asObject(manifest.default_permissions, "default_permissions");
  allowOnly(permissions, PERMISSIONS.split(" "), "default_permissions");
  const hook = manifest.hook_attributes && asObject(manifest.hook_attributes, "hook_attributes");
  const hookUrl = hook ? asString((hook as { url: unknown }).url, "hook_attributes.url") : "";
  demand(!/\/\/(localhost|127\.)/.test(hookUrl), "Hook url is not reachable over the Internet");
  demand(hookUrl || !manifest.default_events, "Hook url cannot be blank");

  state.manifests.push({ ...manifest, posted_to: call.url.pathname });
  state.settings.granted = permissions as Permissions;
  state.settings.callback_url = (manifest.callback_urls as string[] | undefined)?.[0] ?? "";
  state.settings.webhook_url = hookUrl;
  state.settings.events = (manifest.default_events as string[] | undefined) ?? [];
  const code = randomBytes(20).toString("hex");
  codes.add(code);
  const query = new URLSearchParams({ code, state: call.url.searchParams.get("state") ?? "" });
  return `${asString(manifest.redirect_url, "redirect_url")}?${query}`;
}

export function convert(state: State, code: string, origin: string): object {
  if (!codes.delete(code)) {
    throw new Refusal(404, "Not Found");
  }
  return {
    id: Number(APP_ID),
    slug: "stand-in-app",
    html_url: `${origin}/apps/stand-in-app`,
    pem: APP_CREDENTIALS.pkcs1,
    client_id: CLIENT_ID,
    client_secret: CLIENT_SECRET,
    webhook_secret: state.settings.webhook_url ? randomBytes(20).toString("hex") : null,
  };
}
