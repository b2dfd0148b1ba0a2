// node browser.js SCENARIO URL [WORD...]

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { chromium } = require("playwright-core");
const { expect: impatient } = require("@playwright/test");

// It only turns a hang into a failure.
const timeout = 120_000;
const expect = impatient.configure({ timeout });

// How many different colours the graph's canvas has.
const colours = (page) =>
  page.locator("#stage canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
  });

const scenarios = {
  async live(page, id, markup) {
    const [card, task] = [page.locator(".card"), page.locator("#task")];
    await expect(page.locator(".slot")).toContainText(`${id}@2`);
    await expect(page.locator(".slot")).toContainText(markup);
    await expect(card).toHaveAttribute("data-state", "running");
    await expect(page.locator("#events")).toContainText(`Gate failed: ${markup}`);
    const edge = () => card.evaluate((card) => getComputedStyle(card).borderLeftColor);
    const running = await edge();

    fs.writeFileSync(`${process.env.HOME}/seen`, "");
    await expect(card).toHaveAttribute("data-state", "proven");
    await expect(page.locator("#pulse")).toHaveText("idle");
    assert.notEqual(await edge(), running);

    await card.click();
    await expect(task.locator("h2")).toHaveText(markup);
    await expect(task.locator(".added")).toHaveText([`+${markup}`, "+++ a\ufffdb"]);
    await task.getByRole("link", { name: "gate failed" }).click();
    await expect(task.locator("#part")).toContainText("b/broken");
    for (const [tab, text] of [
      ["Transcript", markup],
      ["Gates", `gate ${markup}`],
      ["Prompt", "<task"],
    ]) {
      await task.getByRole("button", { name: tab }).click();
      await expect(task.locator("#part")).toContainText(text);
    }
    await page.keyboard.press("Escape");
    await expect(task).toBeHidden();

    await page.getByRole("link", { name: "Spend" }).click();
    await expect(page.locator(".figures b").first()).toHaveText("$1.00");
    const height = (series) => page.locator(`.chart .${series} .area`).evaluate((area) => area.getBBox().height);
    assert.equal(Math.round((await height("all")) / (await height("lost"))), 2);

    const ground = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
    assert.ok((await ground()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.ok((await ground()) < 50);
  },

  async plans(page, markup) {
    await page.getByRole("link", { name: "Plans" }).click();
    await expect(page.locator("article p").first()).toContainText(`a link, an image and ${markup}`);
    await expect(page.locator("article strong")).toHaveText("bold");
    await expect(page.locator("article a")).toHaveCount(0);

    const [tall, wide] = [page.locator(".diagram").first(), page.locator(".diagram").last()];
    const names = ["Reader", /onerror/, "An ISBN?", "Normalise", "Splitinto words", "Rank", "Index"];
    await expect(tall.locator("g")).toHaveText(names);
    await expect(tall.locator(":scope > text")).toHaveText(["Search core", "query", "yes", "no"]);
    await expect(tall.locator(".link")).toHaveCount(8);
    await expect(wide.locator(".link")).toHaveCount(4);
    await expect(page.locator("figure > pre")).toHaveText([/^sequenceDiagram/, /never closed/]);

    const boxes = (shapes) => shapes.evaluateAll((all) => all.map((it) => it.getBoundingClientRect().toJSON()));
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const [nodes, [frame], [a, b, c]] = await Promise.all(
      [tall.locator(".node"), tall.locator(".frame"), wide.locator(".node")].map(boxes),
    );
    nodes.forEach((node) => assert.equal(nodes.filter((other) => overlap(node, other)).length, 1));
    assert.deepEqual(
      nodes.map((node) => overlap(node, frame)),
      [false, false, true, true, true, true, false],
    );
    assert.ok(nodes[0].bottom < nodes[1].top && a.right < b.left && b.right < c.left);
    assert.ok(!(await page.locator("article").innerHTML()).includes("NaN"));
  },

  async many(page) {
    const cards = page.locator(".card");
    await expect(page.locator("#states button")).toHaveText(["3001 ready", "6999 blocked"]);
    await expect.poll(() => colours(page)).toBeGreaterThan(2);

    // From afar a click zooms in, and however the view is dragged only what is in it is an element.
    await page.locator("#stage canvas").click({ position: { x: 450, y: 60 } });
    await expect(cards.first()).toBeAttached();
    const shown = await cards.allTextContents();
    await page.mouse.move(1200, 600);
    await page.mouse.down();
    await page.mouse.move(700, 200, { steps: 5 });
    await page.mouse.up();
    await expect.poll(() => cards.allTextContents()).not.toEqual(shown);
    await expect(page.locator("#task")).toBeHidden();
    assert.ok((await page.locator("*").count()) < 1000);

    await page.getByRole("searchbox").fill("number 6543.");
    await expect(cards).toHaveCount(1);
    await cards.click();
    await expect(page.locator("#task .row")).toContainText("Task number 3999.");
    await page.getByRole("searchbox").fill("");
    await expect(page.locator('.card[aria-current="true"]')).toBeInViewport();
  },
};

(async () => {
  const [scenario, url, ...words] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, timeout });
  try {
    const [page, faults] = [await browser.newPage({ viewport: { width: 1400, height: 800 } }), []];
    page.setDefaultTimeout(timeout);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push("a script from the text ran") && dialog.dismiss());
    const isOwn = (address) => address === url || address.startsWith(`${new URL(url).origin}/api/`);
    page.on("request", (request) => isOwn(request.url()) || faults.push(`it asked for ${request.url()}`));
    await page.goto(url);
    await scenarios[scenario](page, ...words).finally(() => assert.deepEqual(faults, []));
    await expect(page.locator("img, script")).toHaveCount(1);
  } finally {
    await browser.close();
  }
})();
