// Training a small classifier, live.

import { Activity } from "../activity.js";
import type { Panel } from "../protocol.js";
import { element, field, figures, formatNumber, heading, note, row, select } from "../ui.js";
import { LossCurve, scatter, Surface } from "./train/plots.js";
import { pointsOf, shapes, type ShapeName } from "./train/points.js";
import { batchSize, totalSteps, trainNetwork } from "./train/run.js";
import type { Frame, Scores, Setup } from "./train/run.js";

const usualRates: Record<Setup["optimizer"], string> = { AdamW: "0.01", SGD: "0.1" };
const whole = (value: number): string => Math.round(value).toLocaleString("en");
const formatLoss = (loss: number): string =>
  loss < 1e-3 ? loss.toExponential(1) : loss.toPrecision(2);

function shapeChoice(): HTMLElement {
  const choices = Object.entries(shapes).map(([value, { title }], index) =>
    element(
      "label",
      {},
      element("input", {
        type: "radio",
        name: "shape",
        value,
        checked: index === 0,
        className: "unseen",
      }),
      scatter(pointsOf(value as ShapeName, 240)),
      title,
    ),
  );
  return element("fieldset", { className: "shapes" }, element("legend", {}, "Data"), ...choices);
}

/** Adds the settings to `form`, and gives a function that reads them. */
function addSettings(form: HTMLFormElement): () => Omit<Setup, "id"> {
  const network = select({
    "8": "1 hidden layer of 8",
    "32,32": "2 hidden layers of 32",
    "64,64,64": "3 hidden layers of 64",
  });
  const optimizer = select({ AdamW: "AdamW", SGD: "SGD" });
  const rates = ["0.001", "0.003", "0.01", "0.03", "0.1", "0.3"];
  const rate = select(Object.fromEntries(rates.map((text) => [text, text])));
  network.value = "32,32";
  rate.value = usualRates.AdamW;
  optimizer.onchange = () => (rate.value = usualRates[optimizer.value as Setup["optimizer"]]);
  form.append(
    heading("Train a network", "From random weights, it learns to sort the points."),
    shapeChoice(),
    field("Network", network),
    row(field("Optimizer", optimizer), field("Learning rate", rate)),
  );
  return () => ({
    shape: new FormData(form).get("shape") as ShapeName,
    widths: network.value.split(",").map(Number),
    optimizer: optimizer.value as Setup["optimizer"],
    lr: Number(rate.value),
  });
}

class Display {
  private readonly surface = new Surface();
  private readonly curve = new LossCurve();
  private readonly numbers = element("div", { className: "numbers" });
  private history: Scores[] = [];

  constructor(results: HTMLElement) {
    results.append(
      element("div", { className: "learning" }, this.surface.element, this.numbers),
      this.curve.element,
      note(
        `Hollow points are held out as a test. A step is one compiled plan, on ${batchSize} points. ` +
          "The first steps are slowed down for you to watch.",
      ),
    );
  }

  get last(): Scores | undefined {
    return this.history.at(-1);
  }

  clear(shape: ShapeName): void {
    const { title, classes } = shapes[shape];
    this.surface.showPoints(pointsOf(shape), `${title} of ${classes} classes`);
    this.curve.show((this.history = []));
    this.showNumbers();
  }

  add(frame: Frame): void {
    const { surface, ...scores } = frame;
    // After an error the run starts over.
    this.history = [...this.history.filter(({ step }) => step < frame.step), scores];
    this.surface.showDecisions(surface);
    this.curve.show(this.history);
    this.showNumbers(frame);
  }

  private showNumbers(frame?: Frame): void {
    const speed = frame && (frame.stepsPerSecond < 10 ? formatNumber : whole)(frame.stepsPerSecond);
    this.numbers.replaceChildren(
      figures({
        "test accuracy": frame ? `${(100 * frame.heldOutAccuracy).toFixed(1)}%` : "–",
        "training loss": frame ? formatLoss(frame.loss) : "–",
        steps: whole(frame?.step ?? 0),
        "steps/s": speed ?? "–",
      }),
    );
  }
}

function mount(controls: HTMLFormElement, results: HTMLElement): undefined {
  const readSettings = addSettings(controls);
  const display = new Display(results);
  let id = 0;
  let training = Promise.resolve();

  async function train(): Promise<void> {
    if (display.last?.step === totalSteps) reset();
    const setup = { ...readSettings(), id };
    results.firstElementChild?.scrollIntoView({ block: "nearest" });
    await activity.run(trainNetwork, setup, (frame) => {
      if (setup.id !== id) return;
      display.add(frame);
      const amount = `${whole(frame.step)} of ${whole(totalSteps)} steps`;
      activity.showStep("Training…", amount, frame.step / totalSteps);
    });
    if (!display.last) return;
    const { step, heldOutAccuracy } = display.last;
    activity.setLabels(step === totalSteps ? "Restart" : "Resume", "Pause");
    activity.announce(
      `After ${step} steps, ${whole(100 * heldOutAccuracy)}% of the test points are right.`,
    );
  }

  function reset(): void {
    ++id;
    activity.cancel();
    activity.setLabels("Start", "Pause");
    display.clear(readSettings().shape);
  }

  const resetButton = element("button", { type: "button", onclick: reset }, "Reset");
  const activity = new Activity(controls, "Start", () => (training = train()), resetButton);
  controls.onchange = async () => {
    const wasRunning = activity.isRunning;
    reset();
    await training;
    if (wasRunning) controls.requestSubmit();
  };
  reset();
}

export const trainPanel: Panel = { id: "train", title: "Train", tasks: [trainNetwork], mount };
