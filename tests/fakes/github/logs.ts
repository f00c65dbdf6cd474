// The log of an Actions job. Each line has a timestamp, and the failed step is followed by others
// and by the clean-up of each action. See actions/runner #292 for the order, and
// aoagents/ReverbCode #443 for what a real log's end holds.
const CLEAN_UP = [
  "Post job cleanup.",
  ...Array(200).fill(
    "[command]/usr/bin/git config --local --name-only --get-regexp core.sshCommand",
  ),
  "Cleaning up orphan processes",
];

export function jobLog(output: string): string {
  const lines = [
    ...output.split("\n"),
    "##[error]Process completed with exit code 1.",
    ...CLEAN_UP,
  ];
  const time = new Date().toISOString().replace("Z", "0000Z");
  return `\ufeff${lines.map((line) => `${time} ${line}\n`).join("")}`;
}
