import { RefreshCw } from "lucide";
import type { VNode } from "preact";
import { patch, post, url } from "../api/client";
import { moment } from "../lib/format";
import { useList } from "../lib/loading";
import { useViewer } from "../lib/viewer";
import { ChoiceField, TextField } from "../ui/fields";
import { type Answers, attempt } from "../ui/overlays";
import { StatusBadge } from "../ui/parts";
import { Table } from "../ui/Table";
import { AddButton, removal, Section, useDirectory } from "./Section";

const POLL_MS = 5000;
const ACCESS = { push: "Read and publish", read: "Only read" };
const RHYTHMS_S: Record<string, string> = {
  "0": "On a push",
  "3600": "Hourly",
  "86400": "Daily",
  "604800": "Weekly",
};

interface Grant {
  id: string;
  user: string | null;
  repo: string;
  access: keyof typeof ACCESS;
}

interface Prebuild {
  id: string;
  repo: string;
  provider: string | null;
  every_s: number;
  status: string | null;
  built_at: string | null;
}

function Grants(): VNode {
  const { isAdmin } = useViewer();
  const { users, nameOf } = useDirectory();
  const list = useList<Grant>("/v1/grants", "grants");
  const members = users
    .filter((user) => user.role === "member")
    .map((user) => [user.id, user.name]);
  const form = (
    <>
      <TextField
        name="repo"
        label="Repositories"
        placeholder="acme/app"
        hint="One, or owner/*, or /folder/*, or *."
        required
      />
      <ChoiceField
        name="user"
        label="For"
        choices={{ "": "Every member", ...Object.fromEntries(members) }}
      />
      <ChoiceField name="access" label="Access" choices={ACCESS} />
    </>
  );
  const grant = (answers: Answers) =>
    post("/v1/grants", {
      repo: answers("repo").trim(),
      user: answers("user") || null,
      access: answers("access"),
    });
  return (
    <Section
      title="Access"
      about="A member reaches what their own GitHub account can, and what is granted here."
      controls={
        isAdmin && (
          <AddButton to={list} title="Grant access" body={form} action="Grant" submit={grant} />
        )
      }
    >
      <Table
        list={list}
        id={(each) => each.id}
        name={(each) => each.repo}
        empty="Nothing has been granted."
        columns={{
          Repositories: (each) => <code>{each.repo}</code>,
          For: (each) => (each.user ? nameOf(each.user) : "Every member"),
          Access: (each) => ACCESS[each.access],
        }}
        actions={(each) => [
          isAdmin && removal(list, url`/v1/grants/${each.id}`, "Revoke", `access to ${each.repo}`),
        ]}
      />
    </Section>
  );
}

function Prebuilds(): VNode {
  const list = useList<Prebuild>("/v1/prebuilds", "prebuilds", { everyMs: POLL_MS });
  const repos = useList<{ repo: string }>("/v1/repos", "repos");
  const form = (
    <>
      <TextField
        name="repo"
        label="Repository"
        suggestions={repos.data?.map((each) => each.repo)}
        required
      />
      <ChoiceField name="every" label="Built again" choices={RHYTHMS_S} initial="86400" />
    </>
  );
  const add = (answers: Answers) =>
    post("/v1/prebuilds", { repo: answers("repo").trim(), every_s: Number(answers("every")) });
  const build = ({ repo, provider }: Prebuild) =>
    attempt(post("/v1/prebuilds", { repo, provider: provider || null }).then(list.reload));
  return (
    <Section
      title="Prebuilds"
      about="A repository that is set up ahead of time starts its sessions at once."
      controls={
        <AddButton to={list} title="New prebuild" body={form} action="Build" submit={add} />
      }
    >
      <Table
        list={list}
        id={(each) => each.id}
        name={(each) => `the prebuild of ${each.repo}`}
        empty="No repository is prebuilt."
        columns={{
          Repository: (each) => <code>{each.repo}</code>,
          "Latest build": (each) => each.status && <StatusBadge of={each.status} />,
          Built: (each) => moment(each.built_at),
          Again: (each) => RHYTHMS_S[each.every_s] ?? `Every ${each.every_s} s`,
        }}
        actions={(each) => [
          { label: "Build now", icon: RefreshCw, run: () => build(each) },
          removal(list, url`/v1/prebuilds/${each.id}`, "Delete", `the prebuild of ${each.repo}`),
        ]}
      />
    </Section>
  );
}

interface RepoSettings {
  id: string;
  repo: string;
  review: boolean | null;
  keep_mergeable: boolean | null;
  fix_checks: number | null;
}

const SWITCH = { "": "Leave as it is", true: "On", false: "Off", null: "Default" };

function switchOf(value: boolean | null): string {
  return SWITCH[`${value}`];
}

function Upkeep(): VNode {
  const list = useList<RepoSettings>("/v1/repo-settings", "settings");
  const form = (
    <>
      <TextField
        name="repo"
        label="Repositories"
        placeholder="acme/app"
        hint="One, or owner/*, or *. The narrowest that sets something counts."
        required
      />
      <ChoiceField name="review" label="Review every pull request" choices={SWITCH} />
      <ChoiceField name="keep_mergeable" label="Keep pull requests mergeable" choices={SWITCH} />
      <ChoiceField
        name="fix_checks"
        label="Fix failed checks"
        choices={{
          "": SWITCH[""],
          0: "Off",
          1: "Once",
          3: "3 times",
          5: "5 times",
          null: "Default",
        }}
        initial=""
      />
    </>
  );
  const save = (answers: Answers) => {
    const given = ["review", "keep_mergeable", "fix_checks"].filter((name) => answers(name));
    const changes = Object.fromEntries(given.map((name) => [name, JSON.parse(answers(name))]));
    return patch("/v1/repo-settings", { repo: answers("repo").trim(), ...changes });
  };
  return (
    <Section
      title="Work that is done unasked"
      about="The agent can review new pull requests, and mend the conflicts and failed checks of its own."
      controls={
        <AddButton to={list} title="Change settings" body={form} action="Save" submit={save} />
      }
    >
      <Table
        list={list}
        id={(each) => each.id}
        name={(each) => `the settings of ${each.repo}`}
        empty="No repository has settings of its own."
        columns={{
          Repositories: (each) => <code>{each.repo}</code>,
          Reviews: (each) => switchOf(each.review),
          "Kept mergeable": (each) => switchOf(each.keep_mergeable),
          "Fixes of checks": (each) => String(each.fix_checks ?? SWITCH.null),
        }}
        actions={(each) => [
          removal(
            list,
            url`/v1/repo-settings/${each.id}`,
            "Delete",
            `the settings of ${each.repo}`,
          ),
        ]}
      />
    </Section>
  );
}

export function Repositories(): VNode {
  const { isAdmin } = useViewer();
  return (
    <>
      <Grants />
      {isAdmin && <Upkeep />}
      {isAdmin && <Prebuilds />}
    </>
  );
}
