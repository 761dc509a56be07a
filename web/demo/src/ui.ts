// The page's building blocks. Strings become text nodes, never markup.

type Child = Node | string;
type Properties<Tag extends keyof HTMLElementTagNameMap> = Partial<
  Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML" | "style">
>;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Properties<Tag> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const note = (text: string): HTMLElement => element("p", { className: "note" }, text);
export const empty = (text: string): HTMLElement => element("p", { className: "empty" }, text);
export const row = (...children: Child[]): HTMLElement =>
  element("div", { className: "row" }, ...children);
export const heading = (title: string, text: string): HTMLElement =>
  element("div", {}, element("h2", {}, title), note(text));

export function field(label: string, control: HTMLElement): HTMLElement {
  return element("label", { className: "field" }, element("span", {}, label), control);
}

export function smallButton(label: string, onclick: () => void): HTMLButtonElement {
  return element("button", { type: "button", className: "small", onclick }, label);
}

export function select(options: Record<string, string>): HTMLSelectElement {
  return element(
    "select",
    {},
    ...Object.entries(options).map(([value, label]) => element("option", { value }, label)),
  );
}

/** A choice of `known` models, with their labels, or of any other. */
export function modelPicker(known: Record<string, string>): {
  fields: HTMLElement[];
  name: () => string;
} {
  const list = select({ ...known, "": "Another model…" });
  const typed = element("input", {
    placeholder: "owner/name",
    spellcheck: false,
    autocapitalize: "off",
  });
  const other = field("Hugging Face name or URL", typed);
  other.hidden = true;
  list.onchange = () => {
    typed.required = list.value === "";
    other.hidden = !typed.required;
  };
  return { fields: [field("Model", list), other], name: () => list.value || typed.value.trim() };
}

/** Large numbers over their captions. */
export function figures(values: Record<string, string>): HTMLElement {
  const items = Object.entries(values).map(([caption, value]) =>
    element("div", {}, element("dt", {}, caption), element("dd", {}, value)),
  );
  return element("dl", { className: "figures" }, ...items);
}

/** Texts with a bar each, whose length is `share` of the whole. */
export function ranking(items: { text: string; score: string; share: number }[]): HTMLElement {
  const entries = items.map(({ text, score, share }) => {
    const bar = element("span", { className: "bar" });
    bar.style.setProperty("--share", `${100 * Math.min(Math.max(share, 0), 1)}%`);
    return element(
      "li",
      {},
      element("span", { dir: "auto" }, text),
      element("span", { className: "score" }, score),
      bar,
    );
  });
  return element("ol", { className: "ranking" }, ...entries);
}

export function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function formatNumber(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function formatTime(milliseconds: number): string {
  return milliseconds < 999
    ? `${formatNumber(milliseconds)} ms`
    : `${formatNumber(milliseconds / 1000)} s`;
}
