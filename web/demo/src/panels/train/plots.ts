// The points over the network's decisions, and the loss curve.

import { element } from "../../ui.js";
import type { Point } from "./points.js";
import { surfaceSide, totalSteps, type Scores } from "./run.js";

/** They stand out on light and on dark, and each has its own mark for those who see no colour. */
const classes = [
  { color: [99, 102, 241], mark: "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0" },
  { color: [234, 138, 10], mark: "m-1.8-1.8h3.6v3.6h-3.6z" },
  { color: [16, 170, 150], mark: "m0-2.5 2.4 4.2h-4.8z" },
] as const;

function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** A path for each class and kind of point. */
export function scatter(points: Point[]): SVGElement {
  const paths = classes.flatMap(({ color, mark }, label) =>
    [false, true].map((isHeldOut) => {
      const marks = points
        .filter((point) => point.label === label && point.isHeldOut === isHeldOut)
        .map(({ x, y }) => `M${(100 * x).toFixed(1)} ${(-100 * y).toFixed(1)}${mark}`);
      const kind = isHeldOut ? "held-out" : "trained";
      return svg("path", { d: marks.join(""), class: kind, color: `rgb(${color.join()})` });
    }),
  );
  return svg(
    "svg",
    { class: "scatter", viewBox: "-100 -100 200 200", "aria-hidden": "true" },
    ...paths,
  );
}

/** The two cells whose centres a pixel lies between, and how far it is towards the second. */
function cellsAround(pixel: number, side: number): [number, number, number] {
  const place = Math.max(((pixel + 0.5) * surfaceSide) / side - 0.5, 0);
  return [Math.floor(place), Math.min(Math.floor(place) + 1, surfaceSide - 1), place % 1];
}

/** Each pixel has its likeliest class's colour, as strong as that class's lead over the next. */
function paint({ data, width: side }: ImageData, probabilities: Float32Array): void {
  const at = (index: number): number => probabilities[index] ?? 0;
  const around = Array.from({ length: side }, (_, pixel) => cellsAround(pixel, side));
  let offset = 0;
  for (const [top, bottom, down] of around) {
    for (const [left, right, across] of around) {
      let [likeliest, first, second] = [0, 0, 0];
      for (let label = 0; label * surfaceSide ** 2 < probabilities.length; ++label) {
        const upper = (label * surfaceSide + top) * surfaceSide;
        const lower = (label * surfaceSide + bottom) * surfaceSide;
        const chance =
          (1 - down) * ((1 - across) * at(upper + left) + across * at(upper + right)) +
          down * ((1 - across) * at(lower + left) + across * at(lower + right));
        second = Math.max(second, Math.min(first, chance));
        if (chance > first) likeliest = label;
        first = Math.max(first, chance);
      }
      for (const channel of classes[likeliest]?.color ?? []) data[offset++] = channel;
      data[offset++] = 255 * Math.sqrt(first - second);
    }
  }
}

export class Surface {
  private readonly image = new ImageData(3 * surfaceSide, 3 * surfaceSide);
  private readonly canvas = element("canvas", {
    width: this.image.width,
    height: this.image.height,
  });
  readonly element = element("div", { className: "surface", role: "img" });

  showPoints(points: Point[], description: string): void {
    this.element.ariaLabel = `${description}, over the class that the network gives each place`;
    this.element.replaceChildren(this.canvas, scatter(points));
    this.canvas.getContext("2d")?.clearRect(0, 0, this.image.width, this.image.height);
  }

  showDecisions(probabilities: Float32Array): void {
    paint(this.image, probabilities);
    this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
  }
}

const [highestLoss, lowestLoss] = [3, 1e-4];
/** Both axes are logarithmic, and go from 0 to 100. */
const stepPlace = (step: number): number => (100 * Math.log(step)) / Math.log(totalSteps);
const lossPlace = (loss: number): number =>
  100 * Math.min(Math.max(Math.log(loss / highestLoss) / Math.log(lowestLoss / highestLoss), 0), 1);

function axes(): SVGElement[] {
  const losses = [1, 0.1, 0.01, 0.001].flatMap((loss) => {
    const y = `${lossPlace(loss)}%`;
    return [
      svg("line", { x1: 0, x2: "100%", y1: y, y2: y }),
      svg("text", { x: -6, y, dy: 4, "text-anchor": "end" }, String(loss)),
    ];
  });
  const steps = [1, 10, 100, 1000].flatMap((step) => {
    const x = `${stepPlace(step)}%`;
    return [
      svg("line", { x1: x, x2: x, y1: 0, y2: "100%" }),
      svg("text", { x, y: "100%", dy: 16, "text-anchor": "middle" }, step.toLocaleString("en")),
    ];
  });
  return [...losses, ...steps];
}

export class LossCurve {
  private readonly trained = svg("polyline", { class: "trained" });
  private readonly heldOut = svg("polyline", { class: "held-out" });
  private readonly chart = svg(
    "svg",
    { role: "img" },
    ...axes(),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, this.heldOut, this.trained),
  );
  readonly element = element(
    "figure",
    { className: "curve" },
    element(
      "figcaption",
      {},
      element("strong", {}, "Loss by step"),
      element("span", { className: "trained" }, "training"),
      element("span", { className: "held-out" }, "test"),
    ),
    this.chart,
  );

  show(history: Scores[]): void {
    const line = (key: "loss" | "heldOutLoss"): string =>
      history.map((scores) => `${stepPlace(scores.step)},${lossPlace(scores[key])}`).join(" ");
    this.trained.setAttribute("points", line("loss"));
    this.heldOut.setAttribute("points", line("heldOutLoss"));
    const ends = [history[0], history.at(-1)].map(
      (scores) => scores && `${scores.loss.toPrecision(2)} at step ${scores.step}`,
    );
    this.chart.ariaLabel =
      history.length > 0 ? `The training loss went from ${ends.join(" to ")}` : "No loss yet";
  }
}
