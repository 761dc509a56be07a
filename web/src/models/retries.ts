/** Asks again when a server is busy. */

import { abortable } from "./waiting.js";

const mostRetries = 3;
const firstPauseMs = 250;
/** The window of the hub's rate limits. */
const longestWaitSeconds = 300;

export const isBusy = ({ status }: Response): boolean =>
  status === 408 || status === 429 || status >= 500;

/** A page sees these headers only if the server exposes them to its origin. */
function secondsAsked({ headers }: Response): number {
  const reset = /\br=0; *t=(\d+)/.exec(headers.get("ratelimit") ?? "")?.[1];
  return Number(reset ?? headers.get("retry-after")) || 0;
}

export async function fetchPatiently(url: string, request: RequestInit): Promise<Response> {
  for (let retries = 0; ; retries++) {
    const response = await fetch(url, request);
    const seconds = secondsAsked(response);
    if (!isBusy(response) || retries === mostRetries || seconds > longestWaitSeconds)
      return response;
    await response.body?.cancel();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const pause = new Promise((resume) => {
      timer = setTimeout(resume, seconds * 1000 + (firstPauseMs << retries));
    });
    await abortable(pause, request.signal ?? undefined).finally(() => {
      clearTimeout(timer);
    });
  }
}
