/* Usage: node screenshot.js REPORT.html OUT.png [light|dark] [HEIGHT]
 * Without a height it takes the whole page. */
import { withReport } from './browser.js';

const [report, path, scheme, height] = process.argv.slice(2);

await withReport(report, async (page) => {
  if (scheme === 'dark') await page.click('#theme');
  if (height) await page.setViewportSize({ width: 1280, height: Number(height) });
  await page.screenshot({ path, fullPage: !height });
});
