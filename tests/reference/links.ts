// Fails if a link in a Markdown file, or a mention of a page of the manual in any other file, leads
// to no file or to no heading. It also fails if the manual names a source file that is not there.
// Run it at the top of the repository.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

function search(pattern: string, ...paths: string[]): [string, string][] {
  const found = execFileSync("git", ["grep", "--untracked", "-IoP", pattern, "--", ...paths]);
  return [...String(found).matchAll(/^(.*?):(.*)$/gm)].map(([, file = "", hit = ""]) => [
    file,
    hit,
  ]);
}

// GitHub makes a heading's anchor in this way.
function anchors(path: string): string[] {
  return [...readFileSync(path, "utf8").matchAll(/^#+ (.*)$/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function check(file: string, folder: string, link: string): void {
  const [page, anchor] = link.split("#");
  const path = page ? join(folder, page) : file;
  if (!existsSync(path) || (anchor && !anchors(path).includes(anchor))) {
    console.error(`${file}: ${link} leads nowhere`);
    process.exitCode = 1;
  }
}

for (const [file, link] of search(String.raw`\]\(\K[^):]+(?=\))`, "docs", ":(glob)*.md")) {
  check(file, dirname(file), link);
}
// The stand-ins cite pages of other projects' manuals.
for (const [file, link] of search(String.raw`\bdocs/[\w/-]+\.md`, ":!*.md", ":!tests/fakes")) {
  check(file, ".", link);
}

const sources = String(execFileSync("git", ["ls-files", "-co", "--exclude-standard"])).split("\n");
for (const [file, path] of search(
  String.raw`\x60\K[\w/-]+\.(c|h|def|sql|lua|ts)(?=\x60)`,
  "docs",
)) {
  if (!sources.some((source) => `/${source}`.endsWith(`/${path}`))) {
    console.error(`${file}: there is no ${path}`);
    process.exitCode = 1;
  }
}
