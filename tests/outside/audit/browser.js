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

// The least contrast of any text on the page with what is behind it, and the smallest size of any.
const legibility = (page) =>
  page.evaluate(() => {
    const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
    const luminance = (colours) => {
      for (const colour of colours) Object.assign(pen, { fillStyle: colour }).fillRect(0, 0, 1, 1);
      const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
      const [red, green, blue] = Array.from(pen.getImageData(0, 0, 1, 1).data, (part) => linear(part / 255));
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    };
    const grounds = (it) => (it ? [...grounds(it.parentElement), getComputedStyle(it).backgroundColor] : []);
    const hasText = (it) => it.offsetWidth && [...it.childNodes].some((node) => node.nodeValue?.trim());
    const texts = [...document.querySelectorAll("body *")].filter(hasText).map((it) => {
      const { color, fontSize } = getComputedStyle(it);
      const [dark, light] = [luminance(grounds(it)), luminance([color])].sort((one, other) => one - other);
      const scale = it.closest(".card")?.getBoundingClientRect().width / it.closest(".card")?.offsetWidth || 1;
      return { contrast: (light + 0.05) / (dark + 0.05), size: parseFloat(fontSize) * scale };
    });
    return Object.fromEntries(["contrast", "size"].map((name) => [name, Math.min(...texts.map((it) => it[name]))]));
  });

// The page hears late of a new address and of each answer, as it does on a busy machine. A scenario
// that does not wait for the next view then fails every time, and not once in a hundred runs.
function lag() {
  const pause = () => new Promise((resume) => setTimeout(resume, 200));
  const ask = fetch;
  window.fetch = (...request) => ask(...request).finally(pause);
  addEventListener("hashchange", (event) => {
    if (!event.isTrusted) return;
    event.stopImmediatePropagation();
    pause().then(() => dispatchEvent(new Event("hashchange")));
  });
}

const scenarios = {
  async review(page, wrong, comment, ...concerns) {
    const [item, keys] = [page.locator("#item"), page.keyboard];
    const approve = async () => {
      await expect(item).toBeFocused();
      const id = await item.locator("header code").textContent();
      await keys.press("a");
      await expect(page.locator("#outcome")).toHaveText(`approved ${id}`);
    };
    await expect(item.locator(".added").first()).toBeVisible();
    for (const id of concerns) {
      await expect(item.locator("header")).toContainText(id);
      await expect(item.locator("h3")).toContainText(["Concerns", "The agent's reason", "What rests on it"]);
      await approve();
    }
    await expect(item.locator(".badge").first()).toHaveText("note");
    await approve();
    await expect(item.locator("header")).toContainText(wrong);
    await keys.press("j");
    await expect(item.locator("header")).not.toContainText(wrong);
    await keys.press("k");
    await expect(item.locator("header")).toContainText(wrong);
    await expect(item.locator(".added")).toHaveText("+100");

    await keys.press("d");
    await keys.press("Escape");
    await keys.press("r");
    await keys.press("Enter");
    await expect(page.locator("dialog")).toContainText("Write a sentence");
    await keys.type(`${comment}\n`);
    await expect(page.locator("#outcome")).toContainText(`rejected ${wrong}`);
    for (let left = 14; left > 0; left--) await approve();
    await expect(item).toContainText("git ralph run default");
  },

  async sizes(page, held) {
    const views = [
      ["graph", ".card"],
      ["review", "#item .added"],
      ["report", ".landed"],
      ["spend", "td"],
      [`graph?task=${held}`, "#part .added"],
    ];
    for (const [width, colorScheme] of [
      [1280, "light"],
      [360, "dark"],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      for (const [view, part] of views) {
        await page.evaluate((view) => (location.hash = view), view);
        await expect(page.locator(part).first()).toBeVisible();
        const { contrast, size } = await legibility(page);
        assert.ok(contrast >= 4.5 && size >= 11, `${view} at ${width}: contrast ${contrast}, size ${size}`);
        const isCut = (all) =>
          all.some((it) => it.getBoundingClientRect().right > innerWidth || it.scrollWidth > it.clientWidth + 1);
        assert.ok(!(await page.locator("body > header, body > header > *, main, td").evaluateAll(isCut)), view);
      }
    }
    await expect(page.getByRole("button", { name: "Approve" })).toHaveCount(0);
  },

  async stuck(page, crashed, blocked, asked) {
    const [task, card] = [page.locator("#task"), (text) => page.locator(".card", { hasText: text })];
    await expect(page.locator("#pulse")).toHaveText("crashed");
    await page.getByRole("link", { name: "Graph" }).click();
    for (const [name, text] of [
      [crashed, "Its run crashed"],
      [blocked, `after ${crashed}`],
      ["Whole", "and 2 more"],
    ]) {
      await expect(card(name)).toBeVisible();
      await card(name).focus();
      await page.keyboard.press("Enter");
      await expect(task).toContainText(text);
      await expect(task).toBeFocused();
      await page.keyboard.press("Escape");
      await expect(card(name)).toBeFocused();
    }
    await expect(card(crashed)).toHaveAttribute("data-state", "interrupted");

    await page.getByRole("button", { name: "1 held" }).click();
    await page.reload();
    await expect(page.locator(".card")).toHaveText([new RegExp(asked)]);
    await card(asked).click();
    await expect(task).toContainText("Which colour?");
    await task.getByRole("button", { name: "Answer" }).click();
    await page.keyboard.type("Green\n");
    await expect(page.locator("#outcome")).toHaveText(`answered ${asked}`);
  },

  async live(page, id, markup) {
    const [card, task] = [page.locator(".card"), page.locator("#task")];
    await expect(page.locator(".slot")).toContainText(`${id}@2`);
    await expect(page.locator(".slot")).toContainText(markup);
    await expect(card).toHaveAttribute("data-state", "running");
    await expect(page.locator("#events")).toContainText(`Gate failed: ${markup}`);
    const edge = () => card.evaluate((card) => getComputedStyle(card).borderLeftColor);
    const running = await edge();

    await card.click();
    await expect(task).toContainText(`${id}@2`);
    const link = task.getByRole("link", { name: "gate failed" });
    await link.focus();

    fs.writeFileSync(`${process.env.HOME}/seen`, "");
    await expect(card).toHaveAttribute("data-state", "proven");
    await expect(page.locator("#pulse")).toHaveText("idle");
    assert.notEqual(await edge(), running);

    await expect(link).toBeFocused();
    await expect(task.locator("h2")).toHaveText(markup);
    await expect(task.locator(".added")).toHaveText([`+${markup}`, "+++ a\\u{202e}b\\0\\u{1b}[2J"]);
    await expect(task).toContainText("not shown: that the change does what was asked");
    await task.getByRole("link", { name: "Compare" }).click();
    await expect(task.locator("#part")).toContainText("deleted file");
    await link.click();
    await expect(task.locator("#part")).toContainText("b/page.html");
    for (const [tab, text] of [
      ["Transcript", markup],
      ["Prompt", "<task"],
      ["Gates", `exit 1echo 'gate ${markup}'`],
    ]) {
      await task.getByRole("link", { name: tab }).click();
      await expect(task.locator("#part")).toContainText(text);
    }
    await page.reload();
    await expect(task.locator("#part")).toContainText("exit 1");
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
    const isOwn = (address) => ["/?", "/api/"].some((path) => address.startsWith(new URL(url).origin + path));
    page.on("request", (request) => isOwn(request.url()) || faults.push(`it asked for ${request.url()}`));
    await page.addInitScript(lag);
    await page.goto(url);
    await scenarios[scenario](page, ...words).finally(() => assert.deepEqual(faults, []));
    await expect(page.locator("img, script")).toHaveCount(1);
  } finally {
    await browser.close();
  }
})();
