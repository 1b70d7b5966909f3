// What all of the admin's pages share. A button or form with `data-do` sends that command for the page's session.

export const sessionAddress = `/lab/admin/session/${document.querySelector("[data-session]")?.dataset.session}`;
export const clockTime = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

async function send(source, details) {
  if (source.dataset.busy) return;
  source.dataset.busy = "yes";
  try {
    const body = JSON.stringify({ do: source.dataset.do, ...details });
    const response = await fetch(`${sessionAddress}/control`, { method: "POST", headers: { "x-lab-control": "1" }, body });
    if (!response.ok) alert(await response.text());
    else if (source.dataset.then === "reload") location.reload();
    else if (source.dataset.then) location.assign(source.dataset.then);
  } catch {
    alert("The server did not answer. Check whether this was done.");
  }
  delete source.dataset.busy;
  document.dispatchEvent(new Event("command-sent"));
}

const agreed = ({ dataset }) => !dataset.question || confirm(dataset.question);

document.addEventListener("click", ({ target }) => {
  if (target.matches("button[data-do]") && agreed(target)) send(target, JSON.parse(target.dataset.details ?? "{}"));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (form.dataset.do) {
    event.preventDefault();
    send(form, Object.fromEntries(new FormData(form)));
  } else if (form.method === "post") {
    // Archive is a toggle, so a double click must send it once.
    if (form.dataset.busy || !agreed(form)) event.preventDefault();
    else form.dataset.busy = "yes";
  }
});

for (const time of document.querySelectorAll("time[data-seconds]")) time.textContent = clockTime(time.dataset.seconds);
