// Runs in the browser's page, as an asynchronous WebDriver script. Given a number, it returns that
// control. Otherwise it waits until the page is still, and returns it as text with its controls
// numbered. A control keeps its number for as long as the page lasts.
const [wanted, done] = arguments;
const STILL_MS = 400;
const SETTLE_MAX_MS = 4000;
const NAME_MAX = 200;
const CONTROLS =
  "a[href], button, input, select, textarea, summary, [onclick], [contenteditable=''], " +
  "[contenteditable=true], [role=button], [role=link], [role=tab], [role=checkbox], " +
  "[role=radio], [role=switch], [role=option], [role^=menuitem], [role=combobox]";

const key = Symbol.for("outboard.controls");
window[key] ??= { elements: [], numbers: new WeakMap() };
const known = window[key];

function numberOf(element) {
  if (!known.numbers.has(element)) {
    known.numbers.set(element, known.elements.push(element));
  }
  return known.numbers.get(element);
}

function brief(text) {
  return (text ?? "").replace(/\s+/g, " ").trim().slice(0, NAME_MAX);
}

function nameOf(element) {
  const isField = element.matches("input, select, textarea");
  const names = [
    element.getAttribute("aria-label"),
    isField ? element.labels?.[0]?.innerText : element.innerText,
    element.getAttribute("placeholder"),
    element.getAttribute("title"),
    element.querySelector("img[alt]")?.alt,
    element.getAttribute("name"),
  ];
  return names.map(brief).find(Boolean) ?? "";
}

function stateOf(element) {
  if (element.matches("a[href]")) {
    return brief(element.getAttribute("href"));
  }
  if (element.matches("select")) {
    const options = Array.from(element.options, ({ text }) => text).join(" | ");
    return `= ${brief(element.selectedOptions[0]?.text)} (of ${brief(options)})`;
  }
  if (element.matches("[type=checkbox], [type=radio], [aria-checked]")) {
    return element.checked || element.ariaChecked === "true" ? "checked" : "unchecked";
  }
  if (element.matches("input, textarea") && element.value) {
    return `= ${element.type === "password" ? "(hidden)" : JSON.stringify(brief(element.value))}`;
  }
  return "";
}

function control(element) {
  const tag = { a: "link", input: `${element.type} input` }[element.localName];
  const kind = element.getAttribute("role") ?? tag ?? element.localName;
  const parts = [numberOf(element), kind, JSON.stringify(nameOf(element)), stateOf(element)];
  return ` [${[...parts, element.disabled && "disabled"].filter(Boolean).join(" ")}] `;
}

function childrenOf(element) {
  const slotted = element.assignedNodes?.() ?? [];
  return Array.from(slotted.length ? slotted : (element.shadowRoot ?? element).childNodes);
}

// A page may make anything a control, and then shows that only by its cursor.
function looksClickable(element, style) {
  const parent = element.parentElement;
  return (
    style.cursor === "pointer" &&
    !element.matches("label") &&
    !(parent && getComputedStyle(parent).cursor === "pointer")
  );
}

function textOf(node, style) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (style.visibility !== "visible") {
      return "";
    }
    return style.whiteSpace.startsWith("pre") ? node.data : node.data.replace(/\s+/g, " ");
  }
  const own = node.nodeType === Node.ELEMENT_NODE ? getComputedStyle(node) : null;
  if (!own || node.matches("noscript") || (own.display !== "contents" && !node.checkVisibility())) {
    return "";
  }
  const isControl = own.visibility === "visible" && (node.matches(CONTROLS) || looksClickable(node, own));
  const holdsMore = !node.matches("select, textarea") && (node.querySelector(CONTROLS) || node.innerText?.length > NAME_MAX);
  let text = isControl ? control(node) : "";
  if (node.matches("img[alt]:not([alt=''])")) {
    text += ` [image ${JSON.stringify(brief(node.alt))}] `;
  } else if (node.matches("iframe")) {
    text += ` [frame ${brief(node.src)}] `;
  } else if (!isControl || holdsMore) {
    const isFolded = node.matches("details:not([open])");
    const shown = childrenOf(node).filter((child) => !isFolded || child.localName === "summary");
    text += shown.map((child) => textOf(child, own)).join("");
  }
  const level = /^h([1-6])$/.exec(node.localName)?.[1];
  const mark = level ? `${"#".repeat(level)} ` : node.matches("li") ? "- " : "";
  if (own.display === "table-cell") {
    return `${text.trim()} | `;
  }
  const isInline = /^(inline|contents)/.test(own.display) && !node.matches("br");
  return isInline ? text : `\n${mark}${mark ? text.trim() : text}\n`;
}

function page() {
  const lines = textOf(document.body ?? document.documentElement)
    .split("\n")
    .map((line) => line.trimEnd().replace(/^ (?! )|^ +(?=\[\d)|(?<=\S ) +/g, ""))
    .filter(Boolean);
  const status = performance.getEntriesByType("navigation")[0]?.responseStatus;
  const head = `[${status ? `HTTP ${status} from ` : ""}${brief(location.href)}] ${brief(document.title)}`;
  return [head, ...lines].join("\n").toWellFormed();
}

if (wanted) {
  const element = known.elements[wanted - 1];
  // There is only one tab.
  element?.removeAttribute("target");
  element?.scrollIntoView({ block: "center", behavior: "instant" });
  done(element?.isConnected ? element : null);
} else {
  const deadline = Date.now() + SETTLE_MAX_MS;
  let changedAt = Date.now();
  const watcher = new MutationObserver(() => {
    changedAt = Date.now();
  });
  watcher.observe(document, { subtree: true, childList: true, characterData: true });
  const timer = setInterval(() => {
    if (Date.now() >= Math.min(changedAt + STILL_MS, deadline)) {
      clearInterval(timer);
      watcher.disconnect();
      done(page());
    }
  }, STILL_MS / 4);
}
