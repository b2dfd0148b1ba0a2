//! The detected UI gate, with real Playwright and Chromium.

use super::{runners::link_node_modules, scenario::Trial};

const FLOW: &str = "const { test, expect } = require('@playwright/test');
test('greets', async ({ page }) => {
  await page.goto('file://' + require('path').resolve('index.html'));
  await page.getByRole('button').click();
  expect(await page.getByRole('button').textContent()).toBe('Hello');
});
";

fn site(browser: &str) -> Trial {
    let args = "['--disable-background-networking', '--disable-component-update', '--disable-sync']";
    let config = format!(
        "module.exports = {{ timeout: 240000, use: {{ launchOptions: {{ executablePath: '{browser}', args: {args} }} }} }};"
    );
    let trial = Trial::new(&[
        ("package.json", r#"{"scripts": {"test": "test -e index.html"}}"#),
        ("playwright.config.js", &config),
        ("e2e/greet.spec.js", FLOW),
        ("index.html", "<button onclick=\"this.textContent = 'Hello'\">Greet</button>\n"),
        (".gitignore", "test-results\n"),
    ]);
    link_node_modules(&trial.project);
    trial
}

#[test]
fn a_ui_task_must_work_in_the_browser() {
    let mut trial = site(&which::which("chromium").unwrap().to_string_lossy());
    let good = trial.task(&["Relabel the button"], "edit index.html 's/>Greet/>Say hello/'");
    let bad = trial.task(&["[UI] Tidy the page"], "edit index.html 's/onclick/data-click/'");
    trial.run_once_each().exits(3);
    trial.proven(&good);
    assert!(trial.note().contains("playwright test (ok; 1 passed)"), "{}", trial.note());
    trial.refused(&bad, "failed: e2e/greet.spec.js -g greets");
}

#[test]
fn without_a_browser_it_is_blocked_and_other_tasks_go_on() {
    let mut trial = site("/no/such/browser");
    let other = trial.task(&["Write a README"], "put README.md Greetings");
    let worded = trial.task(&["Relabel the button"], "edit index.html 's/>Greet/>Say hello/'");
    let id = trial.task(&["Tidy the page", "--label", "ui"], "add index.html '<hr>'");
    trial.run_once_each().exits(4);
    trial.proven(&other);
    trial.proven(&worded);
    assert!(trial.note().contains("no browser has checked it"), "{}", trial.note());
    assert_eq!(trial.refused(&id, "no evidence")["outcome"], "blocked_env");
}

#[test]
fn playwrights_own_reports_can_be_handed_in_for_qa() {
    let project = site(&which::which("chromium").unwrap().to_string_lossy()).project;
    project.agent(crate::support::runs::HONEST);
    project.ralph(&["run", "-m", "Add a file"]).ok();
    project.add(&["Check the behaviour", "--role", "qa"]);
    let more = "test.describe('cart', () => { test('pays', () => expect(1).toBe(2)); test.skip('later', () => {}); });";
    project.write("e2e/greet.spec.js", &format!("{FLOW}{more}"));
    for reporter in ["json", "junit"] {
        let script = format!(
            "../node_modules/.bin/playwright test --reporter={reporter} | git ralph results default - --commit ralph/default"
        );
        project
            .run("sh", &["-c", &script])
            .ok()
            .stdout_says("1 passed, 1 failed, 1 skipped")
            .stdout_says("pays");
    }
}
