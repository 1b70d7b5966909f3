import { clockTime, sessionAddress } from "./admin.js";

const byId = (id) => document.getElementById(id);
const COLOURS = ["#0063a6", "#b36b00", "#00795a", "#a8467f", "#666666", "#c4321f", "#5b4bc4", "#6f7d00"];
const HOLDING_UP_SECONDS = 10;
const ANSWER_SECONDS = 15;

// Text goes in as text nodes, never as markup.
function element(tag, attributes, ...children) {
  const drawn = ["line", "text", "polyline"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== ""));
  return node;
}

const button = (label, command, details, question) =>
  element("button", {
    type: "button", class: "btn btn-link btn-sm", "data-do": command, "data-details": JSON.stringify(details), "data-question": question,
  }, label);

function seatChip(seat, group) {
  const holding = seat.state === "choosing" && (seat.offline || group.waited >= HOLDING_UP_SECONDS);
  const notes = [seat.state, seat.offline && "offline"].filter(Boolean).join(", ");
  const chip = element("span", { class: `seat ${holding ? "holding" : seat.state}` }, `${seat.seat} ${seat.name}${notes && ": " + notes}`);
  if (seat.replaceable) chip.append(button("To bot", "hand_over", { number: seat.person }, `Give ${seat.name}'s seat to a bot for good?`));
  return chip;
}

function endButtons({ number, name, ending, walked_out }) {
  if (ending !== "running") return [];
  const excused = (label) => button(label, "end_group", { number, excuse: true }, `End ${name} now? Nobody counts as having walked out.`);
  if (!walked_out.length) return [excused("End group")];
  const question = `End ${name} now? ${walked_out.join(", ")} will count as having walked out, and be paid only for the rounds played.`;
  return [button("End group", "end_group", { number }, question), excused("End and excuse")];
}

function groupState({ ending, waited, more_to_come }) {
  if (more_to_come) return "between matches";
  if (ending !== "running") return ending;
  return waited === null ? "paused" : `round open for ${waited} s`;
}

const armCells = ({ name, groups, seated, waiting, needed, shared }) => [
  name, groups, seated, `${waiting} of ${needed} needed${shared ? ", shared by the conditions" : ""}`,
];

const groupCells = (group) => [
  group.name, group.treatment, group.match, `${group.played} of ${group.length}`,
  groupState(group),
  group.seats.map((seat) => seatChip(seat, group)),
  endButtons(group),
];

function personCells(person) {
  const { number } = person;
  const buttons = [];
  if (person.reopenable) {
    buttons.push(button("Let back in", "reopen", { number }, `For five minutes, let the next browser that gives the label ${person.label} have P${number}'s place?`));
  }
  if (person.withdrawable) {
    buttons.push(button("Withdraw", "withdraw", { number }, `Erase P${number}'s label, answers and times? This cannot be undone, so pay them first.`));
  }
  return [`P${number}`, person.label, person.treatment, person.stage, person.attempts, person.points, buttons];
}

const ownPageCells = ({ number, label, name, page, waiting }) => [
  `P${number}`, label, name,
  waiting ? "" : button("Advance", "advance", { number, page }, `Time out P${number}'s page, and send them on?`),
];

// A node that has not changed stays in place, so that a click or the keyboard's focus is not lost.
function update(parent, children, depth = 0) {
  children.forEach((fresh, index) => {
    const old = parent.children[index];
    if (!old) parent.append(fresh);
    else if (depth) update(old, [...fresh.children], depth - 1);
    else if (!fresh.isEqualNode(old)) old.replaceWith(fresh);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function fill(body, rows) {
  const headings = [...body.parentElement.querySelectorAll("th")].map((heading) => heading.textContent.trim());
  const cell = (content, column) => element("td", column && headings[column] ? { "data-label": headings[column] } : {}, ...[content].flat());
  update(body, rows.map((cells) => element("tr", {}, ...cells.map(cell))), 1);
}

function draw(curves) {
  const right = byId("curves").clientWidth - 4;
  const last = Math.max(2, ...curves.flatMap((curve) => curve.points.map(([round]) => round)));
  const x = (round) => 40 + ((right - 40) * (round - 1)) / (last - 1);
  const y = (share) => 175 - 165 * share;
  const treatments = [...new Set(curves.map((curve) => curve.treatment))];
  const colour = (curve) => COLOURS[treatments.indexOf(curve.treatment) % COLOURS.length];
  byId("curves").replaceChildren(
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      element("line", { x1: 40, x2: right, y1: y(share), y2: y(share) }),
      element("text", { x: 34, y: y(share) + 4, "text-anchor": "end" }, `${share * 100}%`),
    ]),
    element("text", { x: 40, y: 193 }, "round 1"),
    element("text", { x: right, y: 193, "text-anchor": "end" }, `round ${last}`),
    ...curves.map((curve) => element("polyline", {
      points: [curve.points[0], ...curve.points].map(([round, share]) => `${x(round)},${y(share)}`).join(" "),
      stroke: colour(curve),
      "stroke-dasharray": curve.who === "bots" ? "5 5" : "none",
    })),
  );
  byId("legend").replaceChildren(...curves.map((curve) =>
    element("span", { class: curve.who, style: `color: ${colour(curve)}` }, `${curve.treatment}: ${curve.who}`)));
}

function warn(troubles) {
  update(byId("troubles"), troubles.map(({ text, time }) =>
    element("p", { class: `alert alert-${time ? "warning" : "danger"}` }, time ? `${clockTime(time)}: ${text}` : text)));
}

function show(seen) {
  const playing = seen.groups.filter((group) => group.ending === "running" || group.more_to_come).length;
  // Two buttons, so that the second click of a double click cannot undo the first.
  byId("pause").disabled = seen.paused;
  byId("resume").disabled = !seen.paused;
  byId("end-wait").disabled = !seen.lobby;
  byId("summary").textContent = `${seen.paused ? "Paused. " : ""}In the lobby: ${seen.lobby}. Groups playing: ${playing} of ${seen.groups.length}.`;
  fill(byId("groups"), seen.groups.map(groupCells));
  fill(byId("arms"), seen.arms.map(armCells));
  if (byId("people")) fill(byId("people"), seen.people.map(personCells));
  draw(seen.curves);
}

const ask = (address) => fetch(address, { signal: AbortSignal.timeout(1000 * ANSWER_SECONDS) });

async function refresh() {
  try {
    const response = await ask(sessionAddress);
    if (!response.headers.get("content-type").includes("json")) return warn([{ text: await response.text() }]);
    const seen = await response.json();
    const failures = (seen.failures ?? []).map((failure) => ({ text: failure }));
    warn([...seen.troubles, ...failures]);
    if (response.ok) show(seen);
  } catch {
    warn([{ text: "The server is not answering. Trying again…" }]);
  }
}

async function refreshOwnPages() {
  const response = await ask(`${sessionAddress}/pages`).catch(() => null); // `refresh` reports any failure.
  if (response?.ok) fill(byId("own-pages"), (await response.json()).map(ownPageCells));
}

async function poll(step, seconds) {
  document.addEventListener("command-sent", step);
  for (;;) {
    await step();
    await new Promise((wake) => setTimeout(wake, 1000 * seconds));
  }
}

poll(refresh, 1);
if (byId("own-pages")) poll(refreshOwnPages, 3);
