import { Pencil } from "lucide";
import type { VNode } from "preact";
import { post, put, url } from "../api/client";
import { moment, words } from "../lib/format";
import { useList } from "../lib/loading";
import { ChoiceField, TextField } from "../ui/fields";
import { type Answers, ask } from "../ui/overlays";
import { Badge } from "../ui/parts";
import { Table } from "../ui/Table";
import { AddButton, askFor, removal, Section } from "./Section";

const DELIVERIES = {
  broker: "Brokered: the sandbox sees a placeholder",
  env: "In the environment: the sandbox sees the value",
};

interface Secret {
  name: string;
  scope: string;
  delivery: "broker" | "env";
  hosts?: string[];
  paths?: string[];
  methods?: string[];
  places?: string[];
  allow_unscrubbed?: boolean;
  fault: string | null;
  updated_at: string;
}

function RuleFields(): VNode {
  return (
    <>
      <ChoiceField name="delivery" label="Delivery" choices={DELIVERIES} />
      <TextField
        name="hosts"
        label="Hosts"
        placeholder="api.example.com, *.example.org"
        hint="A brokered value is sent to these alone."
      />
      <TextField name="repo" label="Only for this repository" placeholder="owner/name" />
    </>
  );
}

function rulesOf(answers: Answers): object {
  const repo = answers("repo").trim();
  const delivery = answers("delivery");
  const hosts = delivery === "broker" ? words(answers("hosts")) : null;
  return { scope: repo ? `repo:${repo}` : "global", delivery, hosts };
}

async function importFile(answers: Answers): Promise<void> {
  const body = { dotenv: answers("dotenv"), ...rulesOf(answers) };
  const { skipped } = await post<{ skipped?: { name: string; reason: string }[] }>(
    "/v1/secrets",
    body,
  );
  if (skipped?.length) {
    const reasons = skipped.map(({ name, reason }) => `${name}: ${reason}`);
    ask({ title: "Some were left out", body: <p class="verbatim">{reasons.join("\n")}</p> });
  }
}

export function Secrets(): VNode {
  const list = useList<Secret>("/v1/secrets", "secrets");
  const value = (
    <TextField name="value" label="Value" rows={2} hint="It is never shown again." required />
  );
  const add = (answers: Answers) =>
    put(url`/v1/secrets/${answers("name").trim()}`, {
      value: answers("value"),
      ...rulesOf(answers),
    });
  const replace = ({
    name,
    scope,
    delivery,
    hosts,
    paths,
    methods,
    places,
    allow_unscrubbed,
  }: Secret) => {
    const rules = delivery === "broker" && { hosts, paths, methods, places, allow_unscrubbed };
    askFor(list, {
      title: `Replace the value of ${name}`,
      body: value,
      action: "Replace",
      submit: (answers) =>
        put(url`/v1/secrets/${name}`, { value: answers("value"), scope, delivery, ...rules }),
    });
  };
  const controls = (
    <>
      <AddButton
        to={list}
        title="Import .env"
        body={[
          <TextField name="dotenv" label="The file's text" rows={6} required />,
          <RuleFields />,
        ]}
        action="Import"
        submit={importFile}
      />
      <AddButton
        to={list}
        title="New secret"
        body={[
          <TextField name="name" label="Name" placeholder="NPM_TOKEN" required />,
          value,
          <RuleFields />,
        ]}
        action="Save"
        submit={add}
      />
    </>
  );
  return (
    <Section
      title="Secrets"
      about="Commands get each as a variable. A brokered value never enters the sandbox."
      controls={controls}
    >
      <Table
        list={list}
        id={(secret) => `${secret.scope} ${secret.name}`}
        name={(secret) => secret.name}
        empty="No secrets."
        columns={{
          Name: (secret) => <code>{secret.name}</code>,
          Scope: (secret) => secret.scope.replace("repo:", ""),
          "Goes to": ({ fault, delivery, hosts }) =>
            fault ? (
              <span class="bad">{fault}</span>
            ) : delivery === "env" ? (
              <Badge tone="warn">The sandbox</Badge>
            ) : (
              hosts?.join(", ")
            ),
          Changed: (secret) => moment(secret.updated_at),
        }}
        actions={(secret) => [
          { label: "Replace the value", icon: Pencil, run: () => replace(secret) },
          removal(
            list,
            url`/v1/secrets/${secret.name}?scope=${secret.scope}`,
            "Delete",
            secret.name,
          ),
        ]}
      />
    </Section>
  );
}
