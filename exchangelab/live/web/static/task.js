"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const task = byId("task");
  const options = () => [...task.querySelectorAll(".option")];
  const title = document.title;
  const KEPT_RESULTS = 6;
  const WARNING_SECONDS = 10;
  // The second click of a double click must not land in the next round.
  const DOUBLE_CLICK_MS = 350;
  const QUIET_MS = 10000, ANSWER_MS = 5000;
  const FINAL_CLOSE_CODES = [4001, 4002];

  let socket, watchdog, state = { phase: "starting" }, results = [];
  let pending = null, clicked = -Infinity, deadline = null, retries = 0;

  function connect() {
    socket = new WebSocket(location.origin.replace("http", "ws") + task.dataset.socket);
    socket.onopen = () => pending && send(pending);
    socket.onmessage = (event) => receive(JSON.parse(event.data));
    socket.onclose = ({ code }) => lost(FINAL_CLOSE_CODES.includes(code));
  }

  function lost(final) {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    byId("offline").hidden = final;
    byId("replaced").hidden = !final;
    showOptions();
    if (!final) setTimeout(connect, Math.min(3000, 200 * 2 ** retries++) * (0.5 + Math.random()));
  }

  const online = () => socket.readyState === WebSocket.OPEN;

  // A line can die without closing. Every message gets an answer, so silence after one means that it has.
  function watch(then, delay) {
    clearTimeout(watchdog);
    watchdog = setTimeout(then, delay);
  }

  function send(message) {
    if (!online()) return;
    socket.send(JSON.stringify(message));
    watch(() => lost(false), ANSWER_MS);
  }

  function receive(next) {
    state = next;
    retries = 0;
    watch(() => send({ do: "check" }), QUIET_MS);
    if (pending && (state.phase !== "choose" || state.round !== pending.round || state.block !== pending.block)) pending = null;
    deadline = "seconds" in state ? performance.now() + 1000 * state.seconds : null;
    const actions = byId("actions");
    if (state.board) {
      byId("board").innerHTML = state.board;
      task.querySelector(".controls").append(actions);
    }
    const fresh = (state.results ?? []).filter((result) => result.step > (results[0]?.step ?? 0));
    results = [...fresh.reverse(), ...results].slice(0, KEPT_RESULTS);
    if (results.length && (fresh.length || state.board)) showResults();

    task.dataset.phase = state.phase;
    task.dataset.step = results[0]?.step ?? 0;
    if (byId("notice").textContent !== state.notice) byId("notice").textContent = state.notice;
    byId("progress").textContent = state.progress ?? "";
    byId("total").textContent = state.total ?? "";
    byId("offline").hidden = true;
    byId("leave").hidden = !state.may_leave;
    byId("back").hidden = state.phase !== "away";
    byId("next").hidden = state.phase !== "done";
    showOptions();
    showClock();
  }

  // An earlier block's rounds go under its name, and never in the tiles, which belong to this block.
  function showResults() {
    const current = (result) => (result.block ?? state.block) === state.block;
    const latest = current(results[0]) ? results[0] : null;
    const earlier = results.slice(latest ? 1 : 0);
    byId("past").replaceChildren(...earlier.flatMap((result, index) => {
      const row = document.createElement("tr"), divider = document.createElement("tr");
      row.innerHTML = result.cells.map((cell) => `<td><div class="cell">${cell}</div></td>`).join("");
      if (result.note) row.title = result.note;
      if (current(result) || result.block === earlier[index - 1]?.block) return [row];
      Object.assign(divider.insertCell(), { className: "divider", colSpan: result.cells.length, textContent: result.heading });
      return [divider, row];
    }));
    if (!latest) return;
    task.querySelectorAll("#tiles .cell").forEach((cell, index) => {
      cell.innerHTML = latest.cells[index];
      if (!matchMedia("(prefers-reduced-motion)").matches) cell.animate({ opacity: [0.15, 1] }, 300);
    });
    byId("note").textContent = latest.note ?? "";
    for (const part of task.querySelectorAll("[data-part]")) part.classList.toggle("lit", latest.lit.includes(part.dataset.part));
  }

  const ready = () => online() && state.phase === "choose" && !pending && performance.now() - clicked >= DOUBLE_CLICK_MS;

  // aria-disabled, unlike disabled, lets a button keep the keyboard's focus from round to round.
  function showOptions() {
    const chosen = pending?.button ?? state.chosen;
    options().forEach((option, index) => {
      option.setAttribute("aria-disabled", !ready());
      option.setAttribute("aria-pressed", index === chosen);
    });
  }

  function showClock() {
    const left = deadline === null || pending ? Infinity : Math.max(0, Math.ceil((deadline - performance.now()) / 1000));
    const text = left <= WARNING_SECONDS ? task.dataset.timeLeft.replace("{remaining}", left) : "";
    if (byId("clock")) byId("clock").textContent = text;
    document.title = document.hidden && state.phase === "choose" ? `▶ ${state.notice}` : title;
  }

  function choose(button) {
    if (!ready() || !options()[button]) return;
    pending = { do: "choose", block: state.block, round: state.round, button };
    clicked = performance.now();
    send(pending);
    showOptions();
    setTimeout(showOptions, DOUBLE_CLICK_MS + 5);
  }

  task.addEventListener("click", ({ target }) => {
    const option = target.closest(".option");
    if (option) choose(Number(option.dataset.button));
  });
  document.addEventListener("keydown", (event) => {
    if (event.repeat && event.target.closest(".option")) event.preventDefault();
    const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code);
    if (digit && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) choose(digit[1] - 1);
  });
  byId("leave").onclick = () => send({ do: "leave" });
  byId("back").onclick = () => send({ do: "back" });
  setInterval(showClock, 250);
  connect();
})();
