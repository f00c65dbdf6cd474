import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import type { Session, User } from "../api/types";
import { count, dollars } from "../lib/format";
import { useGet, useList } from "../lib/loading";
import { Link } from "../lib/router";
import { useViewer } from "../lib/viewer";
import { Picker } from "../ui/fields";
import { Awaiting } from "../ui/parts";
import { Table } from "../ui/Table";
import { type Bar, BarChart } from "./BarChart";
import { Section } from "./Section";

const DAY_MS = 86_400_000;
const SPANS = { "7": "7 days", "30": "30 days", "90": "90 days" };
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

interface Sum {
  key: string | null;
  calls: number;
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  cache_hit_rate: number | null;
  unpriced_calls: number;
  cost_usd: number | null;
}

function costOf({ cost_usd, unpriced_calls }: Sum): string {
  if (cost_usd === null) {
    return "Unknown";
  }
  return unpriced_calls > 0 ? `Over ${dollars(cost_usd)}` : dollars(cost_usd);
}

function tokensOf(sum: Sum): number {
  return sum.input_tokens + sum.output_tokens + sum.cache_read_tokens + sum.cache_write_tokens;
}

/** A bar for each day, whether or not anything was used on it. */
function barsOf(sums: Sum[], days: number, measure: (sum: Sum) => number): Bar[] {
  return Array.from({ length: days }, (_, index) => {
    const day = new Date(Date.now() - (days - 1 - index) * DAY_MS);
    const sum = sums.find(({ key }) => key === day.toISOString().slice(0, "YYYY-MM-DD".length));
    return { label: DAY.format(day), value: sum ? measure(sum) : 0 };
  });
}

function SessionName({ id }: { id: string }): VNode {
  const session = useGet<Session>(url`/v1/sessions/${id}`).data;
  return <Link href={url`/sessions/${id}`}>{session?.title ?? id}</Link>;
}

function UserName({ id }: { id: string }): VNode {
  return <span>{useGet<User>(url`/v1/users/${id}`).data?.name ?? id}</span>;
}

export function Usage(): VNode {
  const { isAdmin } = useViewer();
  const [days, setDays] = useState("30");
  const [by, setBy] = useState("model");
  const daily = useList<Sum>(url`/v1/usage?by=day&days=${days}&limit=200`, "usage", {
    lingers: true,
  });
  const parts = useList<Sum>(url`/v1/usage?by=${by}&days=${days}&limit=20`, "usage");
  const groupings: Record<string, string> = {
    model: "Model",
    session: "Session",
    ...(isAdmin && { user: "User" }),
  };
  const name = ({ key }: Sum) => {
    if (!key) {
      return "Deleted sessions";
    }
    return by === "session" ? (
      <SessionName id={key} />
    ) : by === "user" ? (
      <UserName id={key} />
    ) : (
      key
    );
  };
  const bars = (measure: (sum: Sum) => number) => barsOf(daily.data ?? [], Number(days), measure);
  return (
    <>
      <Section
        title="Usage"
        about={`${isAdmin ? "Everybody's" : "Your"} model calls, by day in UTC. The chart of cost leaves out models without a price.`}
        controls={<Picker label="Period" value={days} choices={SPANS} onPick={setDays} />}
      >
        <Awaiting data={daily} />
        {daily.data && (
          <div class="charts">
            <BarChart title="Cost" bars={bars((sum) => sum.cost_usd ?? 0)} format={dollars} />
            <BarChart title="Tokens" bars={bars(tokensOf)} format={count} />
          </div>
        )}
      </Section>
      <Section
        title="Where it went"
        about="The dearest come first."
        controls={<Picker label="Grouped by" value={by} choices={groupings} onPick={setBy} />}
      >
        <Table
          list={parts}
          name={(sum) => sum.key ?? ""}
          empty="No model was called in that time."
          columns={{
            [groupings[by] ?? by]: name,
            Calls: (sum) => count(sum.calls),
            Input: (sum) => count(sum.input_tokens + sum.cache_write_tokens),
            Cached: (sum) => count(sum.cache_read_tokens),
            Hits: (sum) => `${Math.round(100 * (sum.cache_hit_rate ?? 0))}%`,
            Output: (sum) => count(sum.output_tokens),
            Cost: costOf,
          }}
        />
      </Section>
    </>
  );
}
