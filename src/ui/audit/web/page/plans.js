// The documents that roles have written.

let chosenPlan = null;

function documentOf(pieces) {
  const open = [h("article")];
  for (const piece of pieces) {
    if (piece.open) open.push(h(piece.open));
    else if (piece === "close") {
      const element = open.pop();
      open.at(-1).append(element.localName === "mermaid" ? diagram(element.textContent) : element);
    } else open.at(-1).append(piece.text);
  }
  return open[0];
}

function showPlans(plans) {
  const plan = plans.find((plan) => plan.path === chosenPlan) ?? plans[0];
  const choice = ({ path, feature, status }) => {
    const click = () => {
      chosenPlan = path;
      showPlans(plans);
    };
    const name = h("b", {}, path.split("/").at(-1));
    return h(
      "button",
      { click, "aria-current": path === plan.path },
      name,
      h("small", {}, feature),
      status === "held" && badge("held"),
    );
  };
  showIfChanged($("#plans"), [plans, plan?.path], () =>
    plan
      ? [
          h("nav", {}, plans.map(choice)),
          h(
            "div",
            {},
            taskLink({ class: "source" }, plan.task, `${plan.path}, by ${plan.task}`),
            documentOf(plan.pieces),
          ),
        ]
      : empty(["No plan has been written yet. ", h("code", {}, 'git ralph new plan "…"')]),
  );
}
