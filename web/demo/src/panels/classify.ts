// Labelling an image that is dropped, picked or pasted.

import type { Prediction } from "../../../dist/index.js";
import { Activity } from "../activity.js";
import type { Job, Panel } from "../protocol.js";
import { element, empty, formatTime, heading, modelPicker, note, ranking } from "../ui.js";

interface Labels {
  predictions: Prediction[];
  milliseconds: number;
}

async function classifyImage(
  job: Job,
  { model: name, image }: { model: string; image: File },
): Promise<Labels> {
  const model = await job.load(job.weft.Classifier, name);
  const started = performance.now();
  const predictions = await model.classify(image, { signal: job.signal });
  return { predictions, milliseconds: performance.now() - started };
}

/** Takes a file that is picked, dropped anywhere on `panel`, or pasted while that is on show. */
function dropZone(panel: HTMLElement, onFile: (file: File) => void): HTMLElement {
  const input = element("input", { type: "file", accept: "image/*", className: "unseen" });
  const preview = element("img", { alt: "", hidden: true });
  const caption = note("You can also paste one.");
  const zone = element(
    "label",
    { className: "drop" },
    input,
    preview,
    element("strong", {}, "Drop an image, or choose one"),
    caption,
  );
  const take = (file: File | undefined): void => {
    if (!file) return;
    URL.revokeObjectURL(preview.src);
    preview.src = URL.createObjectURL(file);
    caption.textContent = file.name;
    onFile(file);
  };
  preview.onload = () => (preview.hidden = false);
  preview.onerror = () => (preview.hidden = true);
  input.onchange = () => {
    take(input.files?.[0]);
    input.value = ""; // so that the same file can be chosen again
  };
  panel.ondragover =
    panel.ondragleave =
    panel.ondrop =
      (event) => {
        event.preventDefault();
        zone.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop") take(event.dataTransfer?.files[0]);
      };
  addEventListener("paste", (event) => {
    if (!panel.hidden) take(event.clipboardData?.files[0]);
  });
  return zone;
}

function mount(controls: HTMLFormElement, results: HTMLElement): undefined {
  let chosen: File | undefined;
  const picker = modelPicker({
    "microsoft/resnet-50": "ResNet-50 · 102 MB",
    "google/vit-base-patch16-224": "ViT Base · 346 MB",
  });
  const zone = dropZone(controls.parentElement ?? controls, (file) => {
    chosen = file;
    results.replaceChildren(empty("Its likeliest labels will appear here."));
    controls.requestSubmit();
  });
  controls.append(
    heading("Classify an image", "Which of ImageNet's 1,000 things does it show?"),
    ...picker.fields,
    zone,
  );
  results.append(
    empty("Choose a photo of an animal, a meal or an object to see its likeliest labels."),
  );

  const activity = new Activity(controls, "Classify", async () => {
    const image = chosen;
    if (!image) {
      zone.click();
      return;
    }
    const labels = await activity.run(classifyImage, { model: picker.name(), image });
    if (image !== chosen) {
      controls.requestSubmit(); // another came meanwhile
    } else if (labels) {
      const items = labels.predictions.map(({ label, score }) => ({
        text: label,
        score: `${(100 * score).toFixed(1)}%`,
        share: score,
      }));
      results.replaceChildren(
        ranking(items),
        note(`${image.name} took ${formatTime(labels.milliseconds)}.`),
      );
      results.scrollIntoView({ block: "nearest" });
      activity.announce(`Most likely: ${items[0]?.text ?? ""}, ${items[0]?.score ?? ""}.`);
    }
  });
}

export const classifyPanel: Panel = {
  id: "classify",
  title: "Classify",
  tasks: [classifyImage],
  mount,
};
