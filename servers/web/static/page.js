// The server renders every page. This keeps the parts marked `data-live` current, and sends forms
// in place, so that an error loses nothing that was typed or dropped.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const withSelf = (part, selector) => [part, ...all(selector, part)].filter((e) => e.matches(selector));

// Live parts

const received = new Map(all("[data-live]").map((part) => [part.id, part.outerHTML]));
const detailsKey = (details) => details.id || details.firstElementChild.textContent;

function replace(old, fresh) {
  const open = new Map(all("details", old).map((details) => [detailsKey(details), details.open]));
  const fields = all("textarea, input:not([type=hidden])", old);
  const focus = old.contains(document.activeElement) && document.activeElement;
  const scrolls = withSelf(old, "[data-scroll]").map((box) => {
    const atEnd = box.scrollTop + box.clientHeight > box.scrollHeight - 30;
    return [box.id, atEnd && box.dataset.scroll === "end" ? 1e9 : box.scrollTop];
  });
  for (const details of all("details", fresh)) details.open = open.get(detailsKey(details)) ?? details.open;
  for (const field of all("textarea, input", fresh)) {
    const before = fields.find((each) => each.name === field.name);
    if (before && before.value !== before.defaultValue) field.value = before.value;
    if (before) field.checked = before.checked;
  }
  old.replaceWith(fresh);
  for (const [id, top] of scrolls) document.getElementById(id)?.scrollTo(0, top);
  if (focus?.id) document.getElementById(focus.id)?.focus({ preventScroll: true });
}

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  for (const fresh of all("[data-live]", page)) {
    const old = document.getElementById(fresh.id);
    const cameWithItsParent = fresh.ownerDocument !== page;
    if (cameWithItsParent || received.get(fresh.id) === fresh.outerHTML) continue;
    received.set(fresh.id, fresh.outerHTML);
    if (old) replace(old, fresh);
  }
  tick();
}

// A browser has six connections for a host, so a page that nobody sees gives its own up.
let events;
function listen() {
  events?.close();
  if (document.hidden || !received.size) return;
  const offline = document.getElementById("offline");
  events = new EventSource(location.href);
  events.onopen = () => (offline.hidden = true);
  events.onerror = () => setTimeout(() => (offline.hidden = document.hidden || events.readyState === EventSource.OPEN), 2000);
  events.onmessage = ({ data }) => {
    const { go, html } = JSON.parse(data);
    if (!go) return show(html);
    events.close();
    location.replace(go);
  };
}
document.addEventListener("visibilitychange", listen);
addEventListener("pageshow", listen);

function tick() {
  for (const clock of all("[data-since]")) {
    const seconds = Math.max(0, Math.round(Date.now() / 1000 - clock.dataset.since));
    clock.textContent = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, "0")}s`;
  }
}
setInterval(tick, 1000);
for (const box of all("[data-scroll=end]")) box.scrollTo(0, 1e9);
document.querySelector(".tree [aria-current]")?.scrollIntoView({ block: "nearest" });

// Files

const LITTER = /(^|\/)(\.git|\.venv|\.greensand|node_modules|__pycache__)(\/|$)/;
const chosen = new WeakMap(); // For each place to drop on, its files by path.

function choose(place, pairs) {
  const kept = place.dataset.drop === "project" || !pairs.length ? [] : (chosen.get(place) ?? []);
  const files = new Map([...kept, ...pairs.filter(([path]) => !LITTER.test(path))]);
  const names = [...files.keys()];
  const label = place.querySelector(".chosen");
  chosen.set(place, files);
  label.textContent = names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "");
  if (names.length) {
    const remove = Object.assign(document.createElement("button"), { type: "button", className: "small", textContent: "Remove" });
    remove.onclick = () => choose(place, []);
    label.append(remove);
  }
  estimateSoon(place.closest("form"));
}

async function filesIn(entry) {
  const path = entry.fullPath.slice(1);
  if (LITTER.test(path)) return [];
  if (entry.isFile) return [[path, await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of batch) found.push(...(await filesIn(child)));
  }
  return found;
}

for (const place of all("[data-drop]")) {
  place.addEventListener("change", ({ target }) => {
    choose(place, [...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
    target.value = "";
  });
}
const placeFor = (event) => event.target.closest("[data-drop]") ?? document.querySelector("[data-drop=spec]");
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, async (event) => {
    const place = placeFor(event);
    if (!place || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    place.classList.toggle("over", name === "dragover");
    if (name !== "drop") return;
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? filesIn(entry) : [[file.name, file]];
    });
    choose(place, (await Promise.all(found)).flat());
  });
}

// Forms

async function post(form, address, submitter) {
  const body = new FormData(form, submitter);
  let bytes = 0, count = 0;
  for (const place of all("[data-drop]", form)) {
    for (const [path, file] of chosen.get(place) ?? []) {
      body.append(place.dataset.drop, file, path);
      bytes += file.size;
      count += 1;
    }
  }
  if (bytes > form.dataset.mostBytes || count > form.dataset.mostFiles) return { error: form.dataset.tooMuch };
  try {
    const response = await fetch(address, { method: "POST", body });
    if (response.status === 403) return { error: "greensand was started again. Open the new address that it printed." };
    if (response.status === 413) return { error: form.dataset.tooMuch ?? "That is too long. Shorten it." };
    if (response.status >= 500) return { error: "greensand has a bug. Please report it, with what `greensand serve` printed." };
    return await response.json();
  } catch {
    return { error: "greensand does not answer. Is `greensand serve` still running?" };
  }
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  const frame = document.getElementById(form.dataset.frame);
  if (frame) return void (frame.src = `${new URL(frame.src).origin}/${form.path.value.replace(/^\/+/, "")}`);
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const { go, error = "" } = await post(form, submitter?.getAttribute("formaction") ?? form.action, submitter);
  form.ariaBusy = null;
  const place = form.querySelector(".error");
  if (place) place.textContent = error;
  if (go) location.assign(go);
  else if (!error && "clear" in form.dataset) form.reset();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

document.addEventListener("click", ({ target }) => "back" in target.dataset && history.back());

let estimating;
function estimateSoon(form) {
  if (!form?.dataset.estimate) return;
  clearTimeout(estimating);
  const own = (estimating = setTimeout(async () => {
    const { html = "" } = await post(form, form.dataset.estimate); // Starting says what is wrong.
    if (own === estimating) document.getElementById("estimate").innerHTML = html;
  }, 600));
}
document.addEventListener("input", ({ target }) => estimateSoon(target.form));
