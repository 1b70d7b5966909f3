"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const address = `/lab/admin/session/${byId("monitor").dataset.session}`;
  const COLOURS = { nonsocial: "#666666", minimal: "#b36b00", experiential: "#00795a", descriptive: "#0063a6", cultural: "#a8467f" };
  const HOLDING_UP_SECONDS = 10;
  let paused = false;

  // Text goes in as text nodes, never as markup.
  function element(tag, attributes, ...children) {
    const drawn = ["line", "text", "polyline"].includes(tag);
    const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, ...[cell].flat())));
  const button = (label, order, number, question) =>
    element("button", { type: "button", class: "btn btn-link btn-sm", "data-do": order, "data-number": number, "data-question": question }, label);

  function seatChip(seat, group) {
    const holding = seat.state === "choosing" && (seat.offline || group.waited >= HOLDING_UP_SECONDS);
    const notes = [seat.state, seat.offline && "offline"].filter(Boolean).join(", ");
    const chip = element("span", { class: `seat ${holding ? "holding" : seat.state}` }, `${seat.seat} ${seat.name}${notes && ": " + notes}`);
    if (seat.replaceable) chip.append(button("To bot", "hand_over", seat.person, `Give ${seat.name}'s seat to a bot for good?`));
    return chip;
  }

  const groupRow = (group) => row(
    group.name, group.treatment, group.match, `${group.played} of ${group.length}`,
    group.waited === null ? group.ending.replace("running", "paused") : `${group.waited} s`,
    group.seats.map((seat) => seatChip(seat, group)),
    group.ending === "running" ? button("End group", "end_group", group.number, `End ${group.name} now, and pay its people?`) : "",
  );

  const personRow = (person) => row(
    `P${person.number}`, person.label, person.level, person.stage, person.attempts, person.points, person.pay,
    person.withdrawable ? button("Withdraw", "withdraw", person.number,
      `Erase P${person.number}'s label, answers and response times? This cannot be undone, so pay them first.`) : "",
  );

  // A row that has not changed stays in place, so that a click or the keyboard's focus is not lost.
  function fill(body, rows) {
    rows.forEach((fresh, index) => {
      const old = body.children[index];
      if (!old) return body.append(fresh);
      [...fresh.children].forEach((cell, column) => {
        if (!cell.isEqualNode(old.children[column])) old.children[column].replaceWith(cell);
      });
    });
  }

  function draw(curves) {
    const last = Math.max(2, ...curves.flatMap((curve) => curve.points.map(([round]) => round)));
    const x = (round) => 40 + (700 * (round - 1)) / (last - 1);
    const y = (share) => 175 - 165 * share;
    byId("curves").replaceChildren(
      ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
        element("line", { x1: 40, x2: 740, y1: y(share), y2: y(share) }),
        element("text", { x: 34, y: y(share) + 4, "text-anchor": "end" }, `${share * 100}%`),
      ]),
      element("text", { x: 40, y: 193 }, "round 1"),
      element("text", { x: 740, y: 193, "text-anchor": "end" }, `round ${last}`),
      ...curves.map((curve) => element("polyline", {
        points: [curve.points[0], ...curve.points].map(([round, share]) => `${x(round)},${y(share)}`).join(" "),
        stroke: COLOURS[curve.level],
        "stroke-dasharray": curve.who === "bots" ? "5 5" : "none",
      })),
    );
    byId("legend").replaceChildren(...curves.map((curve) =>
      element("span", { class: curve.who, style: `color: ${COLOURS[curve.level]}` }, `${curve.level}: ${curve.who}`)));
  }

  function warn(text) {
    byId("trouble").textContent = text;
    byId("trouble").hidden = !text;
  }

  async function refresh() {
    try {
      const response = await fetch(address);
      if (!response.ok) return warn(await response.text());
      const seen = await response.json();
      paused = seen.paused;
      const playing = seen.groups.filter((group) => group.ending === "running").length;
      byId("pause").textContent = paused ? "Resume" : "Pause";
      byId("end-wait").disabled = !seen.lobby;
      byId("summary").textContent = `${paused ? "Paused. " : ""}In the lobby: ${seen.lobby}. Groups playing: ${playing} of ${seen.groups.length}.`;
      warn(seen.failures.map((failure) => `A bot failed and now moves at random. ${failure}`).join(" "));
      fill(byId("groups"), seen.groups.map(groupRow));
      fill(byId("people"), seen.people.map(personRow));
      draw(seen.curves);
    } catch {
      warn("The server is not answering. Trying again…");
    }
  }

  async function control(order, number) {
    const body = JSON.stringify({ do: order, number });
    const response = await fetch(`${address}/control`, { method: "POST", headers: { "x-lab-control": "1" }, body });
    if (!response.ok) alert(await response.text());
    await refresh();
  }

  byId("pause").onclick = () => control(paused ? "resume" : "pause");
  byId("end-wait").onclick = () => control("end_wait");
  byId("monitor").addEventListener("click", ({ target }) => {
    if (target.dataset.do && confirm(target.dataset.question)) control(target.dataset.do, Number(target.dataset.number));
  });
  (async function poll() {
    await refresh();
    setTimeout(poll, 1000);
  })();
})();
