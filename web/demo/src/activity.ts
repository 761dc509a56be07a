// One panel's running task: its start and stop buttons, its progress, and its error.

import type { Progress } from "../../dist/index.js";
import { CacheFullError, call, settings } from "./client.js";
import type { Task } from "./protocol.js";
import { element, formatBytes, row, smallButton } from "./ui.js";

export class Activity {
  private readonly start: HTMLButtonElement;
  private readonly stop = element("button", { type: "button", ariaDisabled: "true" }, "Stop");
  private readonly step = element("span", { className: "note" });
  private readonly amount = element("span", { className: "note" });
  private readonly bar = element("progress", { ariaLabel: "Progress" });
  private readonly progress = element("div", { className: "activity", hidden: true });
  private readonly error = element("div", { className: "error", role: "alert", hidden: true });
  private readonly spoken = element("p", { className: "unseen", role: "status" });
  private controller: AbortController | undefined;

  /** Adds itself to `form`, whose submission calls `onStart`. */
  constructor(
    private readonly form: HTMLFormElement,
    label: string,
    onStart: () => Promise<void>,
    ...moreButtons: HTMLButtonElement[]
  ) {
    // A button that is really disabled would drop the keyboard's focus.
    this.start = element("button", { type: "submit", className: "primary" }, label);
    this.stop.onclick = () => this.controller?.abort();
    this.progress.append(element("div", { className: "spread" }, this.step, this.amount), this.bar);
    form.append(row(this.start, this.stop, ...moreButtons), this.progress, this.error, this.spoken);
    form.onsubmit = (event) => {
      event.preventDefault();
      if (!this.isRunning) void onStart();
    };
    form.onkeydown = ({ key, ctrlKey, metaKey }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
      if (key === "Escape") this.controller?.abort();
    };
  }

  get isRunning(): boolean {
    return this.controller !== undefined;
  }

  setLabels(start: string, stop: string): void {
    this.start.textContent = start;
    this.stop.textContent = stop;
  }

  cancel(): void {
    this.controller?.abort();
  }

  /** Gives nothing if the task was stopped, or if it failed, which is then on show. */
  async run<Input, Result, Update>(
    task: Task<Input, Result, Update>,
    input: Input,
    onUpdate?: (update: Update) => void,
  ): Promise<Result | undefined> {
    const { signal } = (this.controller = new AbortController());
    this.error.hidden = true;
    this.showRunning(true);
    try {
      return await call(task, input, {
        signal,
        onUpdate,
        onProgress: (progress) => {
          this.showProgress(progress);
        },
      });
    } catch (error) {
      if (signal.aborted) this.announce("Stopped.");
      else this.showError(error as Error);
      return undefined;
    } finally {
      this.controller = undefined;
      this.showRunning(false);
    }
  }

  /** Tells a screen reader. */
  announce(text: string): void {
    this.spoken.textContent = text;
  }

  /** Without a `share`, the bar only shows that work goes on. */
  showStep(text: string, amount = "", share?: number): void {
    if (this.step.textContent !== text) this.announce(text);
    this.step.textContent = text;
    this.amount.textContent = amount;
    if (share === undefined) this.bar.removeAttribute("value");
    else this.bar.value = share;
  }

  showError(error: Error): void {
    this.error.replaceChildren(error.message);
    this.error.hidden = false;
    if (!(error instanceof CacheFullError)) return;
    const retry = (): void => {
      settings.cache = false;
      this.form.requestSubmit();
    };
    this.error.replaceChildren(
      "This browser's cache is full, so the model cannot be kept. You can remove others under Device.",
      smallButton("Run without keeping it", retry),
    );
  }

  private showRunning(isRunning: boolean): void {
    this.start.ariaDisabled = String(isRunning);
    this.stop.ariaDisabled = String(!isRunning);
    this.progress.hidden = !isRunning;
    if (isRunning) this.showStep("Working…");
  }

  private showProgress(progress: Progress): void {
    const { done, total } = progress;
    if (done === total || (progress.stage === "running" && done === 0)) {
      this.showStep("Working…");
    } else if (progress.stage === "running") {
      this.showStep("Working…", `${done} of ${total}`, done / total);
    } else {
      const step =
        progress.stage === "loading"
          ? "Moving the weights to the device"
          : `Downloading ${progress.file}`;
      if (total === 0) this.showStep(step, formatBytes(done));
      else this.showStep(step, `${formatBytes(done)} of ${formatBytes(total)}`, done / total);
    }
  }
}
