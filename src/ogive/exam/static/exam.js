// Saves each click and runs the clock. The forms work without it.
"use strict";

const form = document.querySelector("form");
const clock = document.getElementById("clock");
const banner = document.getElementById("alert");
const waiting = new Map();
const skew = Number(form.dataset.now) - Date.now() / 1000;
let deadline = clock ? Date.now() + 1000 * clock.dataset.left : Infinity;
let stamp = 0;
let asked = Date.now();
let busy = false;
let leaving = false;
let warned = false;

function show(name, text, kind) {
  const state = form.elements[name][0].closest("fieldset").querySelector(".state");
  state.className = `state ${kind}`;
  if (state.textContent !== text) state.textContent = text;
}

// The server answers only after its commit. The stamp lets it drop a request that a newer one overtook.
async function send(fields) {
  asked = Date.now();
  const body = new URLSearchParams({ action: "click", stage: form.elements.stage.value, ...fields });
  const response = await fetch(location.pathname, { method: "POST", body, signal: AbortSignal.timeout(8000) });
  if (response.status === 409 || response.status === 404) {
    leaving = true;
    location.replace(location.pathname);
  }
  if (!response.ok) throw new Error(response.statusText);
  const standing = await response.json();
  if (clock) deadline = Date.now() + 1000 * standing.left;
  return standing;
}

async function flush() {
  if (busy) return;
  busy = true;
  while (waiting.size && !leaving) {
    const [name, click] = waiting.entries().next().value;
    try {
      const { chosen } = await send({ [name]: click.value, stamp: click.stamp });
      banner.textContent = "";
      if (waiting.get(name) !== click) continue;
      waiting.delete(name);
      const kept = String(chosen[Number(name.slice(1))]);
      form.elements[name].value = form.elements[`was${name.slice(1)}`].value = kept;
      show(name, kept === click.value ? "Saved" : "Changed in another window", kept === click.value ? "saved" : "failed");
    } catch {
      if (leaving) break;
      for (const other of waiting.keys()) show(other, "Waiting for a connection. Trying again.", "failed");
      banner.textContent = "The connection is lost. Keep this page open and carry on: your answers will be sent.";
      await new Promise((resume) => setTimeout(resume, 1000 + 1000 * Math.random()));
    }
  }
  busy = false;
}

form.addEventListener("change", ({ target }) => {
  stamp = Math.max(stamp + 0.001, Date.now() / 1000 + skew);
  form.elements[`was${target.name.slice(1)}`].value = "";
  waiting.set(target.name, { value: target.value, stamp });
  show(target.name, "Saving\u2026", "");
  flush();
});

// Leaving while offline would lose the clicks that are waiting, so the form waits for them.
form.addEventListener("submit", async (event) => {
  if (!waiting.size) return;
  event.preventDefault();
  while (waiting.size && !leaving) await new Promise((resume) => setTimeout(resume, 50));
  if (!leaving) form.requestSubmit(event.submitter);
});

addEventListener("beforeunload", (event) => {
  if (waiting.size && !leaving) event.preventDefault();
});

addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});

function tick() {
  const left = Math.max(0, Math.ceil((deadline - Date.now()) / 1000));
  clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
  if (left <= 300 && !warned && !banner.textContent) {
    warned = true;
    banner.textContent = "Less than five minutes are left.";
  }
  // Only the server ends a sitting, and the organiser may have given more time.
  if (!leaving && Date.now() - asked > (left ? 120000 : 2000)) send({}).catch(() => {});
}

if (clock) {
  tick();
  setInterval(tick, 500);
}
