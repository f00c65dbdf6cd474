// A turn such as a real one, for the tests that look at a whole session.
import { call, type Stack } from "./stack";

export const FILES = {
  "README.md": "# Shop\n",
  "src/cart.js": `export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);
}

export function total(items, coupon) {
  const discount = coupon ? coupon.percent / 100 : 0;
  return subtotal(items) * (1 - discount);
}
`,
  "package.json": '{ "type": "module" }\n',
  "test.sh": `echo "ok 1 - adds up the items"
grep -q Math.round src/cart.js || { echo "not ok 2 - 15% off 1999 is 1699, not 1699.15"; exit 1; }
echo "ok 2 - rounds a discount to whole cents"
`,
  ".claude/skills/release-notes/SKILL.md":
    "---\nname: release-notes\ndescription: Writes them\n---\nList what changed.\n",
};

export const PROMPT =
  "Checkout charges fractions of a cent when a coupon applies. Fix it, and note it in the changelog.";

function plan(done: number) {
  const steps = ["Reproduce the failure", "Round the total", "Update the changelog"];
  const status = (index) =>
    index < done ? "completed" : index === done ? "in_progress" : "pending";
  return call("todo_write", {
    todos: steps.map((content, index) => ({ content, status: status(index) })),
  });
}

export const REPLIES = [
  { thinking: "The tests should show it.", text: "I'll reproduce it first.", ...plan(0) },
  call("bash", { command: "sh test.sh" }),
  call("task", { agent: "explorer", prompt: "Find where totals are computed" }),
  call("grep", { pattern: "discount" }),
  { text: "`total` in `src/cart.js` is the only place." },
  call("edit", {
    path: "src/cart.js",
    old_string: "  return subtotal(items) * (1 - discount);",
    new_string:
      "  // Prices are whole cents.\n  return Math.round(subtotal(items) * (1 - discount));",
  }),
  call("write", { path: "CHANGELOG.md", content: "- Totals are rounded to whole cents.\n" }),
  call("bash", { command: "sh test.sh" }),
  plan(3),
  {
    text: "`total` applied the coupon without rounding. It now rounds **once, after the discount**, and both tests pass.",
  },
];

export async function playStory(stack: Stack, repo: string) {
  await stack.model.control("aside", { text: "Round discounted totals to whole cents" });
  const session = await stack.session({
    repo: stack.makeRepo(repo, FILES),
    publish: "pr",
    title: null,
  });
  await stack.turn(session, PROMPT, ...REPLIES);
  return session;
}
