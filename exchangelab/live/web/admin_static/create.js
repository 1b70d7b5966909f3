const form = document.getElementById("create");
const button = form.querySelector("button");
const progress = document.getElementById("progress");
const refusal = document.getElementById("refusal");

function showDesign() {
  for (const settings of form.querySelectorAll("[data-design]")) {
    settings.hidden = settings.disabled = settings.dataset.design !== form.elements.session_config.value;
  }
}

function refuse(text) {
  progress.textContent = "";
  refusal.textContent = text;
  refusal.hidden = false;
  button.disabled = false;
  refusal.scrollIntoView({ block: "nearest" });
}

function create() {
  refusal.hidden = true;
  button.disabled = true;
  progress.textContent = "Creating…";
  const socket = new WebSocket(location.origin.replace("http", "ws") + form.dataset.socket);
  socket.onopen = () => socket.send(JSON.stringify(Object.fromEntries(new FormData(form))));
  socket.onclose = () => refuse("The server did not answer. See under Sessions whether the session was created.");
  socket.onmessage = (message) => {
    const reply = JSON.parse(message.data);
    if (reply.progress) return;
    socket.onclose = null;
    socket.close();
    if (reply.session_url) location.replace(reply.session_url);
    else refuse(reply.error ?? reply.validation_errors);
  };
}

form.addEventListener("change", showDesign);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  create();
});
showDesign();
if ("atOnce" in form.dataset) create();
