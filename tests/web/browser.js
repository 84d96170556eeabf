/* Opens a report in headless Chromium, and watches it for errors and requests. */
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const PATIENCE_MS = 300_000;

function findChromium() {
  const found = process.env.HSDUMP_TEST_CHROMIUM ?? (process.env.PATH ?? '').split(delimiter)
    .flatMap((folder) => [join(folder, 'chromium'), join(folder, 'chromium-browser')])
    .find(existsSync);
  assert.ok(found, 'no chromium on PATH; name one in HSDUMP_TEST_CHROMIUM');
  return found;
}

/**
 * Fails if the page logs anything, throws, opens a dialog, or asks for anything but itself.
 * @param {string} path
 * @param {(page: import('playwright-core').Page) => Promise<void>} use
 */
export async function withReport(path, use) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-gpu', '--disable-quic'],
    timeout: PATIENCE_MS,
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
    const url = pathToFileURL(path).href;
    /** @type {string[]} */
    const complaints = [];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on('console', (message) => complaints.push(`console: ${message.text()}`));
    page.on('pageerror', (error) => complaints.push(`exception: ${error.stack}`));
    page.on('dialog', (dialog) => {
      complaints.push(`dialog: ${dialog.message()}`);
      dialog.dismiss();
    });
    page.on('request', (request) => {
      if (request.url() !== url) complaints.push(`request: ${request.url()}`);
    });
    await page.goto(url);
    assert.deepEqual(complaints, []);
    await use(page);
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
  }
}
