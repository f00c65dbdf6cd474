import type { ComponentChildren, VNode } from "preact";
import type { List } from "../lib/loading";
import { type Action, Menu } from "./Menu";
import { Awaiting, Empty, More } from "./parts";

interface TableProps<T> {
  list: List<T>;
  /** Each heading, with what an item shows under it. */
  columns: Record<string, (item: T) => ComponentChildren>;
  empty: string;
  /** Tells the items apart, for their menus too. */
  name(item: T): string;
  id?(item: T): string;
  actions?(item: T): (Action | false)[];
}

/** On a narrow screen each row becomes a card, whose cells carry their own headings. */
export function Table<T>({ list, columns, empty, name, id = name, actions }: TableProps<T>): VNode {
  const cells = Object.entries(columns);
  const row = (item: T) => {
    const offered = actions?.(item).filter(Boolean);
    return (
      <tr key={id(item)}>
        {cells.map(([heading, show]) => (
          <td key={heading} data-heading={heading}>
            {show(item)}
          </td>
        ))}
        {offered && (
          <td class="actions">
            {offered.length > 0 && <Menu label={`Actions for ${name(item)}`} actions={offered} />}
          </td>
        )}
      </tr>
    );
  };
  return (
    <div class="card">
      <Awaiting data={list} />
      {list.data?.length === 0 && <Empty>{empty}</Empty>}
      {Boolean(list.data?.length) && (
        <table class="listing">
          <thead>
            <tr>
              {cells.map(([heading]) => (
                <th key={heading}>{heading}</th>
              ))}
              {actions && (
                <th>
                  <span class="unseen">Actions</span>
                </th>
              )}
            </tr>
          </thead>
          <tbody>{list.data?.map(row)}</tbody>
        </table>
      )}
      <More of={list} />
    </div>
  );
}
