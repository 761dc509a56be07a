// The training itself, in the worker.

import type * as Weft from "../../../../dist/index.js";
import type { NDArray } from "../../../../dist/index.js";
import type { Job } from "../../protocol.js";
import { pointsOf, shapes, type Point, type ShapeName } from "./points.js";

export interface Setup {
  /** A run goes on for as long as this stays the same. */
  id: number;
  shape: ShapeName;
  /** Of each hidden layer. */
  widths: number[];
  optimizer: "AdamW" | "SGD";
  lr: number;
}

export interface Scores {
  step: number;
  loss: number;
  heldOutLoss: number;
  heldOutAccuracy: number;
}

export interface Frame extends Scores {
  stepsPerSecond: number;
  /** For each class, a row-major square of its probabilities, from the top left. */
  surface: Float32Array;
}

export const totalSteps = 5000;
export const surfaceSide = 80;
export const batchSize = 64;
const frameMilliseconds = 40;

function makeNetwork({ nn }: typeof Weft, sizes: number[]): Weft.nn.Sequential {
  const layers = sizes.slice(1).map((size, index) => new nn.Linear(sizes[index] ?? 0, size));
  return new nn.Sequential(
    ...layers.flatMap((layer, index) => (index === 0 ? [layer] : [new nn.GELU(), layer])),
  );
}

function makeOptimizer({ optim }: typeof Weft, model: Weft.nn.Module, { optimizer, lr }: Setup) {
  const schedule = optim.cosine_decay(totalSteps);
  return optimizer === "AdamW"
    ? new optim.AdamW(model, { lr, schedule })
    : new optim.SGD(model, { lr, momentum: 0.9, schedule });
}

function upload(weft: typeof Weft, points: Point[]): [places: NDArray, labels: NDArray] {
  const labels = Int32Array.from(points, ({ label }) => label);
  return [weft.asarray(points.map(({ x, y }) => [x, y])), weft.asarray(labels)];
}

function pixelCenters(): number[][] {
  const center = (index: number): number => (2 * index + 1) / surfaceSide - 1;
  return Array.from({ length: surfaceSide ** 2 }, (_, pixel) => [
    center(pixel % surfaceSide),
    -center(Math.floor(pixel / surfaceSide)),
  ]);
}

/** A network, its data and its optimizer. One step is one compiled plan. */
function makeRun(weft: typeof Weft, setup: Setup) {
  const { cross_entropy, softmax } = weft.nn.functional;
  const points = pointsOf(setup.shape);
  const trained = points.filter(({ isHeldOut }) => !isHeldOut);
  const heldOut = points.filter(({ isHeldOut }) => isHeldOut);
  const data = { trained: upload(weft, trained), heldOut: upload(weft, heldOut) };
  const pixels = weft.asarray(pixelCenters());
  const model = makeNetwork(weft, [2, ...setup.widths, shapes[setup.shape].classes]);
  const optimizer = makeOptimizer(weft, model, setup);

  // Inputs of about unit variance suit the layers' initial weights.
  const logitsOf = (places: NDArray) => model.forward(places.mul(2));
  const lossOf = (_: Weft.nn.Module, places: NDArray, labels: NDArray) =>
    cross_entropy(logitsOf(places), labels);

  const step = weft.compile((places: NDArray, labels: NDArray) => {
    const batch = weft.random.integers(0, trained.length, [batchSize], "int32");
    const gradients = weft.grad(lossOf)(model, places.get(batch), labels.get(batch));
    optimizer.step(weft.optim.clip_grad_norm(gradients, 1)[0]);
  });

  const evaluate = weft.compile(({ trained, heldOut }: typeof data, pixels: NDArray) => {
    const hits = logitsOf(heldOut[0]).argmax({ axis: 1 }).equal(heldOut[1]);
    const scores = [lossOf(model, ...trained), lossOf(model, ...heldOut)];
    return [
      weft.stack([...scores, hits.astype("float32").mean()]),
      softmax(logitsOf(pixels), 1).T,
    ] as const;
  });

  return {
    id: setup.id,
    steps: 0,
    step: () => {
      step(...data.trained);
    },
    /** The three scores, and the surface. */
    read: () =>
      Promise.all(weft.tidy(() => evaluate(data, pixels).map((array) => array.data("float32")))),
    dispose: () => {
      weft.dispose(step, evaluate, optimizer, model, data, pixels);
    },
  };
}

type Run = ReturnType<typeof makeRun>;
/** It outlives its task, so that a pause can end. */
let current: Run | undefined;

/** Takes as many steps as fit a frame. It starts slowly, or the learning would be over at once. */
async function trainForFrame({ weft }: Job<Frame>, run: Run): Promise<void> {
  const deadline = performance.now() + frameMilliseconds;
  const goal = Math.min(run.steps + Math.ceil((run.steps + 1) / 25), totalSteps);
  // Waiting for ever larger bursts keeps a slow GPU's queue short, and a fast one's full.
  for (let burst = 2; run.steps < goal && performance.now() < deadline; burst *= 2) {
    const end = Math.min(run.steps + burst, goal);
    for (; run.steps < end && performance.now() < deadline; ++run.steps) run.step();
    await weft.synchronize();
  }
  // The wait also lets a pause arrive.
  await new Promise((resolve) => setTimeout(resolve, deadline - performance.now()));
}

/** Steps a second, over about the last second. */
function speedometer(firstStep: number): (step: number) => number {
  let marks = [{ step: firstStep, time: performance.now() }];
  return (step) => {
    const time = performance.now();
    const oldest = marks[0] ?? { step, time };
    marks = [...marks.filter((mark) => time - mark.time < 1000), { step, time }];
    return (1000 * (step - oldest.step)) / (time - oldest.time);
  };
}

function discardRun(): void {
  current?.dispose();
  current = undefined;
}

/** Trains until it is paused or done. */
export async function trainNetwork(job: Job<Frame>, setup: Setup): Promise<void> {
  if (current?.id !== setup.id) discardRun();
  const run = (current ??= makeRun(job.weft, setup));
  const speedAt = speedometer(run.steps);
  try {
    while (run.steps < totalSteps && !job.signal.aborted) {
      await trainForFrame(job, run);
      const [scores = [], surface = new Float32Array()] = await run.read();
      const [loss = NaN, heldOutLoss = NaN, heldOutAccuracy = NaN] = scores;
      if (!Number.isFinite(loss))
        throw new Error("The loss overflowed. Try a lower learning rate.");
      const { steps: step } = run;
      job.send({
        step,
        loss,
        heldOutLoss,
        heldOutAccuracy,
        stepsPerSecond: speedAt(step),
        surface,
      });
    }
  } catch (error) {
    discardRun();
    throw error;
  }
}
