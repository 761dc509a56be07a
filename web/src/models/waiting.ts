/** Ways to wait that the models share. */

/** Thrown through C++ by a callback that has no answer yet. `until` settles once it has one. */
export class NotYet extends Error {
  constructor(readonly until: Promise<unknown>) {
    super("not yet");
  }
}

/** Makes `call` again each time that it had to wait for something. */
export async function retrying<T>(call: () => T, signal?: AbortSignal): Promise<T> {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return call();
    } catch (error) {
      if (!(error instanceof NotYet)) throw error;
      await error.until;
    }
  }
}

/** Rejects as soon as `signal` aborts, while `work` goes on unobserved. */
export async function abortable<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  let wake = (): void => undefined;
  const aborted = new Promise<void>((resolve) => (wake = resolve));
  signal.addEventListener("abort", wake);
  try {
    if (signal.aborted) wake();
    await Promise.race([work, aborted]);
    signal.throwIfAborted();
    return await work;
  } finally {
    signal.removeEventListener("abort", wake);
  }
}

/** Lets events and painting happen. A timer would take 4 ms, and a second in a hidden tab. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}
