// The lifetime of what JavaScript holds in WebAssembly's memory.

import { ValueError } from "./errors.js";
import { wasm } from "./wasm.js";

// The symbol that compilers of `using` look for, where the browser has none.
(Symbol as { dispose?: symbol }).dispose ??= Symbol.for("Symbol.dispose");

/** An address is all that a constructor of a Handle takes, and only the bridge has one. */
export class Address {
  constructor(readonly value: number) {}
}

const safetyNet = new FinalizationRegistry<number>((address) => {
  wasm().free_held(address);
});

/** Something in WebAssembly's memory, which may hold memory on the GPU. */
export class Handle implements Disposable {
  #address: number;

  /** @internal */
  constructor(address: Address) {
    if (!(address instanceof Address)) {
      throw new ValueError("this class has no public constructor. To make an array, use asarray.");
    }
    this.#address = address.value;
    safetyNet.register(this, address.value, this);
  }

  /** @internal */
  get address(): number {
    if (this.#address === 0) throw new ValueError(this.disposedMessage());
    return this.#address;
  }

  get disposed(): boolean {
    return this.#address === 0;
  }

  /** @internal Makes it the next argument of a call into C++. */
  push(): void {
    wasm().push_held(this.address);
  }

  /** Frees it now. Results that were computed from it stay valid. A second call does nothing. */
  dispose(): void {
    if (!this.disposed) wasm().free_held(this.surrender().value);
  }

  /** @internal Hands what it holds to the caller, and counts as disposed. */
  surrender(): Address {
    const address = new Address(this.address);
    this.#address = 0;
    safetyNet.unregister(this);
    return address;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  protected disposedMessage(): string {
    return "an object was used after it was disposed.";
  }
}
