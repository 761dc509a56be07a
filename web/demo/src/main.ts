// Builds a tab for each panel, and shows which device Weft chose.

import { addressFor, call } from "./client.js";
import { panels } from "./panels.js";
import { readDevice } from "./panels/device.js";
import type { Panel } from "./protocol.js";
import { element } from "./ui.js";

const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

function buildTab(panel: Panel): { tab: HTMLElement; show: (isShown: boolean) => void } {
  const controls = element("form", { className: "controls" });
  const results = element("div", { className: "results" });
  const body = element(
    "section",
    { id: `${panel.id}-panel`, role: "tabpanel", ariaLabel: panel.title },
    controls,
    results,
  );
  const tab = element(
    "button",
    { role: "tab", onclick: () => (location.hash = panel.id) },
    panel.title,
  );
  tab.setAttribute("aria-controls", body.id);
  byId("tabs").append(tab);
  byId("tabs").parentElement?.append(body);
  const onShow = panel.mount(controls, results);
  const show = (isShown: boolean): void => {
    tab.ariaSelected = String(isShown);
    tab.tabIndex = isShown ? 0 : -1;
    body.hidden = !isShown;
    if (isShown) onShow?.();
  };
  return { tab, show };
}

const tabs = panels.map(buildTab);
const shownIndex = (): number =>
  Math.max(
    panels.findIndex(({ id }) => location.hash === `#${id}`),
    0,
  );

function showTab(): void {
  tabs.forEach(({ show }, index) => {
    show(index === shownIndex());
  });
}

function moveBetweenTabs(event: KeyboardEvent): void {
  const targets: Record<string, number> = {
    ArrowLeft: shownIndex() - 1,
    ArrowRight: shownIndex() + 1,
    Home: 0,
    End: -1,
  };
  const target = targets[event.key];
  if (target === undefined) return;
  event.preventDefault();
  const next = tabs.at(target % tabs.length)?.tab;
  next?.focus();
  next?.click();
}

async function showDevice(badge: HTMLElement): Promise<void> {
  try {
    const { report } = await call(readDevice, null);
    badge.textContent = `${report.device === "webgpu" ? "WebGPU" : "CPU"} · ${report.adapter?.isSoftware ? "in software" : report.name}`;
    badge.title = report.reason;
    byId("software").hidden = !report.adapter?.isSoftware;
    byId("use-cpu").setAttribute("href", addressFor("cpu"));
    badge.dataset.state = report.adapter && !report.adapter.isSoftware ? "fast" : "slow";
  } catch (error) {
    badge.textContent = "No device";
    badge.dataset.state = "failed";
    Object.assign(byId("start-error"), { textContent: (error as Error).message, hidden: false });
  }
}

byId("tabs").onkeydown = moveBetweenTabs;
addEventListener("hashchange", showTab);
showTab();
await showDevice(byId("device-badge"));
