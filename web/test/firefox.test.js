// A smoke test in Firefox. Playwright drives only its own build of that, so the page reports here.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { root, serve } from "./harness.js";
import { assertNear, expected, fixtures } from "./models/support.js";

/** Firefox calls home in many ways. With no DNS, it reaches only this machine. */
const unconnected = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.normandy.enabled": false,
  "browser.newtabpage.enabled": false,
  "browser.region.update.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "browser.startup.homepage_override.mstone": "ignore",
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
};
const withWebGpu = { "dom.webgpu.enabled": true, "gfx.webgpu.ignore-blocklist": true };

/** Opens `path` in a new profile, and gives what the page posts to /report. */
async function reportOf(t, path) {
  const { promise: report, resolve } = Promise.withResolvers();
  const receive = (request, response) => resolve(json(request).finally(() => response.end()));
  const server = await serve({ "/report": receive, "/models/": fixtures });
  const profile = await mkdtemp(join(tmpdir(), "weft-firefox-"));
  const lines = Object.entries({ ...unconnected, ...withWebGpu }).map(
    (entry) => `user_pref(${JSON.stringify(entry).slice(1, -1)});\n`,
  );
  await writeFile(join(profile, "user.js"), lines.join(""));

  const program = process.env.WEFT_FIREFOX ?? "firefox-esr";
  const command = [program, "--headless", "--no-remote", "--profile", profile, server.url + path];
  // That script gives it lavapipe.
  const firefox = spawn(join(root, "../scripts/test-env"), command, {
    stdio: "ignore",
    env: { ...process.env, HOME: profile, MOZ_CRASHREPORTER_DISABLE: "1" },
  });
  const ended = once(firefox, "exit");
  t.after(async () => {
    firefox.kill();
    await Promise.all([ended, server.close()]);
    await rm(profile, { recursive: true, maxRetries: 10 });
  });
  const failure = ended.then(([status]) => ({
    error: `${program} ended with status ${status}. It must be installed, or named by WEFT_FIREFOX.`,
  }));
  return Promise.race([report, failure]);
}

test(
  "Firefox runs arrays and models, on the CPU and on WebGPU",
  { timeout: 600_000 },
  async (t) => {
    const { texts, vectors } = expected.sentences;
    const query = new URLSearchParams({ texts: JSON.stringify(texts) });
    const report = await reportOf(t, `/test/firefox.html?${query}`);
    assert.ifError(report.error);
    for (const [device, wanted] of Object.entries({ cpu: vectors, webgpu: vectors[0] })) {
      assert.equal(report[device].device, device);
      assert.deepEqual(report[device].product, [3, 7]);
      assertNear(report[device].vectors, wanted, 2e-5);
    }
    assert.equal(report.text, expected.markup);
    assert.equal(report.label, expected.classifiers.ofImage[0].label);
    assert.match(report.mismatch, /^ValueError: add/);
    assert.equal(report.cached, 3);
  },
);
