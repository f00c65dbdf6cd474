import { keep, recall } from "./storage";

export type Theme = "system" | "light" | "dark";

export function chosenTheme(): Theme {
  return recall<Theme>("theme", "system");
}

export function applyTheme(theme: Theme): void {
  keep("theme", theme === "system" ? null : theme);
  document.documentElement.dataset.theme = theme;
}
